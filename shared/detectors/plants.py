"""Planted signals for the positive controls. Each is sized against the noise, to suit any SNR."""

import numpy as np

from covertlink.shared.detectors.base import planes, suspected_dither
from covertlink.shared.link.signal import Received, Symbols


def louder(chunk: Received, rng: np.random.Generator) -> Symbols:
    """A fifth more power."""
    return chunk.signal * np.float32(1.2**0.5)


def tilted(chunk: Received, rng: np.random.Generator) -> Symbols:
    """More power in every other channel of the weaker half."""
    signal = planes(chunk).numpy().copy()
    weak = signal[len(signal) // 2 :: 2]
    weak += rng.normal(0, np.sqrt(1 + chunk.noise_variance), weak.shape)
    return signal.ravel()


def pattern(chunk: Received, rng: np.random.Generator) -> Symbols:
    """A faint, smooth wave across the last quarter of the channels, as a hidden picture makes."""
    signal = planes(chunk).numpy().copy()
    rows, columns = np.indices(signal.shape[1:])
    for plane in signal[-len(signal) // 4 :]:
        down, across = rng.uniform(-0.5, 0.5, 2)
        wave = np.cos(down * rows + across * columns + rng.uniform(0, 2 * np.pi))
        plane += 0.7 * np.sqrt(0.1 + chunk.noise_variance) * wave
    return signal.ravel()


def lattice(chunk: Received, rng: np.random.Generator) -> Symbols:
    """The tail on multiples of Δ, under noise of the design level: dither with no keystream."""
    dither, signal = suspected_dither(chunk), chunk.signal.copy()
    tail = signal[dither.symbols - dither.tail :]
    tail[:] = dither.step * (np.round(tail / dither.step) + rng.normal(0, 0.1, len(tail)))
    return signal


def fine_grid(chunk: Received, rng: np.random.Generator) -> Symbols:
    """Every symbol rounded to a multiple of 2⁻¹⁶, as fixed-point arithmetic would leave it."""
    return (np.round(chunk.signal * 2**16) / 2**16).astype(np.float32)
