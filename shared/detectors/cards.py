"""What a detector was trained for, and whether its figures can be believed."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import BaseModel, Field, computed_field

from covertlink.shared.errors import InputError
from covertlink.shared.link.snr import MAX_SNR_DB, MIN_SNR_DB, NOISELESS_SNR_DB
from covertlink.shared.metrics.detection import Detection, PooledError

Knowledge = Literal["informed", "transmission"]
"""A true label for each chunk, or one label for all the chunks of a transmission."""
Null = Literal["own", "plain"]
"""What counts as innocent: the scheme's own public traffic, or a link with no dither."""
DEFAULT_DETECTOR = "ensemble"
PLAIN_DETECTOR = "ensemble-plain"
FALSE_ALARM_RATE = 0.05
SNR_SLACK_DB = 2.5

Name = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")]
SnrDb = Annotated[float, Field(ge=MIN_SNR_DB, le=MAX_SNR_DB)]
WillieSnrDb = Annotated[float, Field(ge=MIN_SNR_DB, le=NOISELESS_SNR_DB)]


class TrainingBrief(BaseModel):
    """What Willie is told about a training run."""

    name: Name
    scheme: str
    kind: str = "ensemble"
    channel: str = "awgn"
    knowledge: Knowledge = "informed"
    null: Null = "own"
    seed: int = Field(0, ge=0)
    models: str = ""
    """The hashes of the sender's weights, one for each codec, with spaces between."""
    demonstration: bool = False
    """There were too few source videos to split, so training and test share footage."""
    data: list[str] = []
    command: str = ""


class Control(BaseModel):
    name: str
    auc: float
    passing: tuple[float, float]
    """The AUCs that pass."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return self.passing[0] <= self.auc <= self.passing[1]


class Threshold(BaseModel):
    """Raw scores that at most 5% of the calibration clips' public traffic passes, at one SNR."""

    snr_db: float
    chunk: float
    pooled: float


class DetectorCard(TrainingBrief):
    thresholds: list[Threshold]
    controls: list[Control]
    training_chunks: int
    test: Detection | None
    """On held-out clips, against the truth. Withheld if a control failed."""
    pooled: list[PooledError] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def valid(self) -> bool:
        return all(control.passed for control in self.controls)

    def objection(self, snr_db: float, models: str, channel: str) -> str | None:
        """Why this detector's silence would say nothing about such traffic, if it would not."""
        low, high = self.thresholds[0].snr_db, self.thresholds[-1].snr_db
        if not self.training_chunks:
            return "None has been trained for this scheme: run `covertlink train detector`."
        if not self.valid:
            failed = ", ".join(control.name for control in self.controls if not control.passed)
            return f"It failed a control ({failed}): train it on more traffic."
        if models not in self.models.split(" "):
            return "It was trained against other weights or another codec: train a new one."
        if channel != self.channel:
            return (
                f"It was calibrated on {self.channel}, not {channel}: train one for this channel."
            )
        if not low - SNR_SLACK_DB <= snr_db <= high + SNR_SLACK_DB:
            span = f"{low:g}" if low == high else f"{low:g} to {high:g}"
            return f"It was calibrated for {span} dB, not {snr_db:g} dB: train one for this SNR."
        return None


def card_among(cards: Iterable[DetectorCard], scheme: str, name: str) -> DetectorCard:
    """A new scheme has no default detectors yet. It gets untrained ones, which are invalid."""
    known = {card.name: card for card in cards if card.scheme == scheme}
    if name in known:
        return known[name]
    if name not in (DEFAULT_DETECTOR, PLAIN_DETECTOR):
        there = ", ".join(known) or DEFAULT_DETECTOR
        raise InputError(f"{scheme} has no detector '{name}': choose from {there}.")
    thresholds = [Threshold(snr_db=0, chunk=0, pooled=0)]
    return DetectorCard(
        name=name, scheme=scheme, thresholds=thresholds, controls=[], training_chunks=0, test=None
    )
