"""The dither that a `keyed` link adds to every chunk, secret or not."""

import math
from dataclasses import dataclass

from covertlink.shared.link.signal import Header
from covertlink.shared.link.snr import noise_variance

STEP_IN_SIGMAS = 10
MAX_SHARE = 0.75
NARROWER_SHARES = {"adaptive": 0.5}
"""For codecs whose first symbols must be spared: here, the coded plan and the base."""


@dataclass(frozen=True)
class Dither:
    """x = k·z + e, with e uniform on [−Δ/2, Δ/2) in the last `tail` symbols and 0 elsewhere.

    Everything here follows from the public header.
    """

    symbols: int
    design_snr_db: float
    codec: str = "grid"

    @classmethod
    def of(cls, header: Header) -> "Dither":
        assert header.design_snr_db is not None
        return cls(header.geometry.symbols, header.design_snr_db, header.codec)

    @property
    def step(self) -> float:
        """Δ."""
        return STEP_IN_SIGMAS * math.sqrt(noise_variance(self.design_snr_db))

    @property
    def tail(self) -> int:
        share = min(
            NARROWER_SHARES.get(self.codec, MAX_SHARE), 0.025 * 10 ** (self.design_snr_db / 10)
        )
        return math.floor(share * self.symbols + 1e-6)

    @property
    def variance(self) -> float:
        """Of e, in the tail."""
        return self.step**2 / 12

    @property
    def gain(self) -> float:
        """k, which leaves room for the dither within unit power."""
        return math.sqrt(1 - self.tail / self.symbols * self.variance)
