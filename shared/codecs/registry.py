"""The codecs that `keyed` can use, by name."""

from typing import TYPE_CHECKING, Protocol

from covertlink.shared.link.signal import Header, Symbols
from covertlink.shared.media.reading import Frames
from covertlink.shared.plugins import Registry

if TYPE_CHECKING:
    from covertlink.shared.weights.store import Weights


class Codec(Protocol):
    models: str
    """A hash of its weights, which tells whether a detector was trained against them."""

    def __init__(self, weights: "Weights") -> None: ...

    def encode(self, frames: Frames) -> tuple[Symbols, float]:
        """uint8 (5, H, W, 3) to H·W/2 symbols of unit power, most important first, and a scale."""

    def decode(self, header: Header, signal: Symbols, variance: Symbols) -> Frames:
        """Takes the scale from the header, and the variance of the noise on each symbol."""


CODECS = Registry[type[Codec]](
    "codec",
    {
        "grid": "covertlink.shared.codecs.arrays:Grid",
        "adaptive": "covertlink.shared.codecs.adaptive.framing:Adaptive",
    },
)
