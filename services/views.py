"""Jobs as the REST API shows them. The gateway writes these, and the client reads them."""

from typing import Literal

from pydantic import ConfigDict, Field

from covertlink.shared.detectors import cards
from covertlink.shared.experiments.results import Documented, Metrics, Opinion, Swatch
from covertlink.shared.experiments.settings import Choices
from covertlink.shared.schemes.courier import Delivery


class Accepted(Documented):
    id: str


class Problem(Documented):
    detail: str
    """The cause, and the mend."""


class JobView(Documented):
    id: str
    created: str
    status: Literal["queued", "running", "done", "failed", "cancelled"]
    error: str | None
    progress: float
    """From 0 to 1."""


class TransmissionView(JobView):
    """The results are null until the status is `done`."""

    settings: Choices
    """With the defaults filled in."""
    files: dict[str, str] = Field(default_factory=dict)
    """The names that the uploads came with."""
    outputs: dict[str, list[str]] = Field(default_factory=dict)
    """The formats of each output, the default first."""
    hidden_chunks: list[int] | None = None
    """The true indices."""
    metrics: Metrics | None = None
    bob: Delivery | None = None
    willie: Opinion | None = None
    willie_plain: Opinion | None = None
    """On a scheme that dithers: the view of a Willie who expects no dither."""
    legend: list[Swatch] = Field(default_factory=list)
    """A segmentation's classes, in the order of their numbers."""


class TransmissionPage(Documented):
    items: list[TransmissionView]
    """Newest first."""
    total: int


class TrainingSettings(Documented):
    model_config = ConfigDict(extra="forbid")

    scheme: str
    codec: str | None = None
    """By default, the scheme's best for the SNR."""
    channel: str = "awgn"
    detector: str = "ensemble"
    snr_db: cards.WillieSnrDb = 25
    """Willie's."""
    name: cards.Name | None = None
    """To select the result by. By default, the detector's kind and a random suffix."""
    knowledge: cards.Knowledge = "informed"
    """`informed`: a true label for each chunk. `transmission`: one for all of a transmission."""
    capacity_ratio: float = Field(1, ge=0.2, le=1)
    """The share of a covert transmission's five chunks that hide something, rounded down."""
    design_snr_db: cards.SnrDb | None = None
    """`keyed` only. By default `snr_db`, less the channel's margin."""
    null: cards.Null = "own"
    chunks: int = Field(800, ge=200, le=20_000)
    """How much traffic to send: three fifths to train on, one to calibrate and one to test."""
    seed: int | None = Field(None, ge=0, lt=2**63)


class TrainingView(JobView):
    settings: TrainingSettings
    result: cards.DetectorCard | None = None
