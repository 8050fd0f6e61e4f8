"""The channels: y = h·x + n. The receiver knows h, and the variance of n."""

import numpy as np

from covertlink.shared.errors import InputError
from covertlink.shared.link.signal import Gains, Received, Sent, Symbols
from covertlink.shared.link.snr import noise_variance
from covertlink.shared.plugins import Registry


class Awgn:
    """White Gaussian noise. Other channels derive from this one."""

    margin_db = 0.0
    """How far below the mean SNR a digital code must be sized to get through."""

    def __call__(
        self, signal: Symbols, variance: float, rng: np.random.Generator
    ) -> tuple[Symbols, Gains | None]:
        noise = rng.standard_normal(len(signal), np.float32)
        return signal + np.float32(variance**0.5) * noise, None


class Rayleigh(Awgn):
    """Block fading on complex pairs of symbols, with E|h|² = 1 and independent blocks."""

    margin_db = 5.0
    block_pairs = 64
    k_factor = 0.0
    """The direct path's power over the scattered paths'."""

    def __call__(
        self, signal: Symbols, variance: float, rng: np.random.Generator
    ) -> tuple[Symbols, Gains | None]:
        pairs, odd = divmod(len(signal), 2)
        if odd:
            raise InputError("A fading channel takes symbols in pairs: send an even number.")
        scattered = rng.normal(0, 0.5**0.5, (-(-pairs // self.block_pairs), 2)) @ [1, 1j]
        blocks = (self.k_factor**0.5 + scattered) / (self.k_factor + 1) ** 0.5
        gains = blocks.astype(np.complex64).repeat(self.block_pairs)[:pairs]
        faded = gains * np.ascontiguousarray(signal).view(np.complex64)
        return super().__call__(faded.view(np.float32), variance, rng)[0], gains


class Rician(Rayleigh):
    margin_db = 2.0
    k_factor = 4.0


CHANNELS = Registry[type[Awgn]]("channel", {"awgn": Awgn, "rayleigh": Rayleigh, "rician": Rician})


class Channel:
    """One receiver's channel. Without a seed, the operating system provides one."""

    def __init__(self, snr_db: float, seed: int | None, name: str = "awgn") -> None:
        self.noise_variance = noise_variance(snr_db)
        self._model, self._rng = CHANNELS[name](), np.random.default_rng(seed)

    def __call__(self, signal: Symbols) -> tuple[Symbols, Gains | None]:
        noisy, gains = self._model(signal, self.noise_variance, self._rng)
        return np.asarray(noisy, np.float32), None if gains is None else gains.astype(np.complex64)

    def carry(self, sent: Sent) -> Received:
        signal, gains = self(sent.signal)
        return Received(sent.header, signal, self.noise_variance, gains)
