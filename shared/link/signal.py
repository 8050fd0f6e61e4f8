"""What crosses the link: a public header, and real symbols."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from covertlink.shared.link.geometry import Geometry

Symbols = NDArray[np.float32]
"""(symbols,): one chunk's signal, most important symbol first."""
Gains = NDArray[np.complex64]
"""(symbols/2,): h for each pair of symbols."""


@dataclass(frozen=True)
class Header:
    """Public and error-free. Nothing else about a chunk reaches a receiver without noise."""

    transmission_id: str
    chunk: int
    geometry: Geometry
    scheme: str
    codec: str
    scale: float = 0.0
    """The latent is the signal times this."""
    design_snr_db: float | None = None
    """Set on a dithered link, as is the salt."""
    salt: bytes = b""


@dataclass(frozen=True)
class Sent:
    header: Header
    signal: Symbols
    cosine: float | None
    """Between the signal and the cover's own latent, if Alice has both. It stays on her side."""

    @property
    def power(self) -> float:
        return float(np.square(self.signal, dtype=np.float64).mean())


@dataclass(frozen=True)
class Received:
    """All that a receiver knows of a chunk."""

    header: Header
    signal: Symbols
    noise_variance: float
    gains: Gains | None = None
    """On a fading channel."""
