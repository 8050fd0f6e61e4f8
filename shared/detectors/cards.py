"""What a detector was trained for, and whether its figures can be believed."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, computed_field, model_validator

from covertlink.shared.errors import InputError
from covertlink.shared.link.signal import Header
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
SIZE_SLACK = 1.35
"""A factor on the pixels in a frame."""
MAX_ASPECT = 3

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
    inputs: str = ""
    """A hash of the clips' contents."""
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


class Conditions(BaseModel, frozen=True):
    """What public traffic's scores depend on, besides its content."""

    snr_db: float
    """Willie's."""
    pixels: int = 320 * 240
    """In a frame. Cards of format 1 were calibrated at this size alone."""
    design_snr_db: float | None = None
    """For a detector that expects dither."""


class Threshold(Conditions, frozen=True):
    """Raw scores that at most 5% of public traffic passes, under these conditions."""

    chunk: float
    pooled: float
    """For the longest run of chunks that was calibrated."""
    shorter: list[float] | None = None
    """For each shorter run, from one chunk up. Null in format 1."""


class DetectorCard(TrainingBrief):
    thresholds: list[Threshold]
    controls: list[Control]
    training_chunks: int
    test: Detection | None
    """On held-out clips, against the truth. Withheld if a control failed."""
    pooled: list[PooledError] = []
    code: str = ""
    """For a plug-in, a hash of its source when it was trained."""
    code_changed: bool = False

    @model_validator(mode="after")
    def _from_format_1(self) -> Self:
        """Its pooled threshold was for five chunks alone, and its P_E was fitted to the test."""
        if self.thresholds and self.thresholds[0].shorter is None:
            self.thresholds = [
                t.model_copy(update={"pooled": max(t.chunk, t.pooled), "shorter": []})
                for t in self.thresholds
            ]
            self.pooled, test = [], self.test
            if test and test.detection_rate is not None and test.false_alarm_rate is not None:
                test.p_error = (test.false_alarm_rate + 1 - test.detection_rate) / 2
                test.intervals["p_error"] = None
        return self

    @computed_field  # type: ignore[prop-decorator]
    @property
    def valid(self) -> bool:
        return all(control.passed for control in self.controls)

    def objection(self, header: Header, snr_db: float, models: str, channel: str) -> str | None:
        """Why this detector's silence would say nothing about such traffic, if it would not."""
        if not self.training_chunks:
            return "None has been trained for this scheme: run `covertlink train detector`."
        if not self.valid:
            failed = ", ".join(control.name for control in self.controls if not control.passed)
            return f"It failed a control ({failed}): train it on more traffic."
        if self.code_changed:
            return f"The code of '{self.kind}' has changed since it was trained: train a new one."
        if self.models and models not in self.models.split(" "):
            return "It was trained against other weights, code or another codec: train a new one."
        if channel != self.channel:
            return (
                f"It was calibrated on {self.channel}, not {channel}: train one for this channel."
            )
        return self._beyond_snrs(header, snr_db) or self._beyond_sizes(header)

    def _beyond_snrs(self, header: Header, snr_db: float) -> str | None:
        designs = [t.design_snr_db for t in self.thresholds if t.design_snr_db is not None]
        if designs and header.design_snr_db is None:
            return "It expects dither, and this link has none: use one trained with null=plain."
        for what, levels, level in (
            ("an SNR", [t.snr_db for t in self.thresholds], snr_db),
            ("a design SNR", designs, header.design_snr_db or 0),
        ):
            if levels and not min(levels) - SNR_SLACK_DB <= level <= max(levels) + SNR_SLACK_DB:
                span = _span(levels, "g")
                return f"It was calibrated for {what} of {span} dB, not {level:g} dB: train one."
        return None

    def _beyond_sizes(self, header: Header) -> str | None:
        frame, sizes = header.geometry, [t.pixels for t in self.thresholds]
        size = f"{frame.width}×{frame.height}"
        if not min(sizes) / SIZE_SLACK <= frame.pixels <= max(sizes) * SIZE_SLACK:
            return (
                f"It was calibrated for frames of {_span(sizes, ',')} pixels, not {size}: "
                f"scale the cover, or train one with --size {frame.width}x{frame.height}."
            )
        if max(frame.width, frame.height) > MAX_ASPECT * min(frame.width, frame.height):
            return f"It was not calibrated for frames as narrow as {size}: crop the cover."
        return None


def _span(values: Sequence[float], form: str) -> str:
    return " to ".join(f"{value:{form}}" for value in dict.fromkeys([min(values), max(values)]))


def check_name(name: str, null: Null) -> None:
    """Transmissions use these two names unasked, each against its own kind of innocent traffic."""
    if name == (PLAIN_DETECTOR if null == "own" else DEFAULT_DETECTOR):
        raise InputError(f"'{name}' cannot name a detector with null={null}: choose another name.")


def card_among(cards: Iterable[DetectorCard], scheme: str, name: str) -> DetectorCard:
    """A new scheme has no default detectors yet. It gets untrained ones, which are invalid."""
    known = {card.name: card for card in cards if card.scheme == scheme}
    if name in known:
        return known[name]
    if name not in (DEFAULT_DETECTOR, PLAIN_DETECTOR):
        there = ", ".join(known) or DEFAULT_DETECTOR
        raise InputError(f"{scheme} has no detector '{name}': choose from {there}.")
    thresholds = [Threshold(snr_db=0, chunk=0, pooled=0, shorter=[])]
    return DetectorCard(
        name=name, scheme=scheme, thresholds=thresholds, controls=[], training_chunks=0, test=None
    )
