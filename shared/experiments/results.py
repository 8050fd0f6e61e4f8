"""What a transmission comes to."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from covertlink.shared.schemes.courier import Delivery


class Documented(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Metrics(Documented):
    frames: int
    chunks: int
    symbols_per_chunk: int
    cover_psnr_db: float | None
    """Of Bob's cover. Null for a scheme that sends a segmentation."""
    willie_cover_psnr_db: float | None
    secret_psnr_db: float | None
    """On its unpadded area. Lost frames count as mid-grey."""
    secret_sent_share: float | None = None
    """Below 1 if the secret was trimmed. Its other figures are for that part alone."""
    secret_loss_rate: float | None
    """The share of the secret's frames that were lost."""
    missed_chunks: int
    invented_chunks: int
    latent_cosine: float | None
    """Between the signal and the cover's own latent, averaged over the chunks that hide."""
    signal_power: float


class Opinion(Documented):
    """One detector's view of a transmission."""

    detector: str
    scores: list[float]
    """One for each chunk. Higher is more suspicious, and above zero is an alarm."""
    pooled_score: float
    verdict: Literal["covert", "public", "invalid"]
    objection: str | None
    """Why the verdict is `invalid`."""


class Swatch(Documented):
    name: str
    colour: str
    """#rrggbb."""


class Result(Documented):
    hidden_chunks: list[int]
    """The true indices."""
    metrics: Metrics
    bob: Delivery
    willie: Opinion
    willie_plain: Opinion | None
    """On a scheme that dithers: the view of a Willie who expects no dither."""
    legend: list[Swatch]
    """A segmentation's classes, in the order of their numbers."""
    outputs: dict[str, list[str]]
    """The formats of each output, the default first."""
