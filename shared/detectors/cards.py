"""What a detector was trained for, and whether its figures can be believed."""

from typing import Annotated, Literal, get_args

from pydantic import BaseModel, Field, computed_field

from covertlink.shared.link.snr import MAX_SNR_DB, MIN_SNR_DB, NOISELESS_SNR_DB
from covertlink.shared.metrics.detection import Detection, PooledError

Kind = Literal["energy", "similarity", "moments", "lowbits", "conv1d", "r3d", "ensemble"]
KINDS: tuple[Kind, ...] = get_args(Kind)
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
    kind: Kind = "ensemble"
    knowledge: Knowledge = "informed"
    null: Null = "own"
    seed: int = Field(0, ge=0)
    models: str = ""
    """The hash of the sender's weights."""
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

    def objection(self, snr_db: float, models: str) -> str | None:
        """Why this detector's silence would say nothing about such traffic, if it would not."""
        low, high = self.thresholds[0].snr_db, self.thresholds[-1].snr_db
        if not self.valid:
            failed = ", ".join(control.name for control in self.controls if not control.passed)
            return f"It failed a control ({failed}): train it on more traffic."
        if models != self.models:
            return "It was trained against other weights than Alice's: train a new one."
        if not low - SNR_SLACK_DB <= snr_db <= high + SNR_SLACK_DB:
            span = f"{low:g}" if low == high else f"{low:g} to {high:g}"
            return f"It was calibrated for {span} dB, not {snr_db:g} dB: train one for this SNR."
        return None
