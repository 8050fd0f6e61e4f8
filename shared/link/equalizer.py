"""Undoes fading, for a receiver that knows the gains."""

import numpy as np

from covertlink.shared.link.geometry import SYMBOLS_PER_BLOCK
from covertlink.shared.link.signal import Gains, Received, Symbols


def zero_forced(signal: Symbols, variance: float, gains: Gains | None) -> tuple[Symbols, Symbols]:
    """y/h, and the variance of the noise on each of its symbols."""
    if gains is None:
        return signal, np.full_like(signal, variance)
    power = np.maximum(np.square(np.abs(gains)), np.float32(1e-8))
    pairs = signal.view(np.complex64) * gains.conj() / power
    return pairs.view(np.float32), (variance / power).astype(np.float32).repeat(2)


def levelled(planes: Symbols, variance: Symbols) -> tuple[Symbols, float]:
    """Shrinks the deep fades in (planes, n) symbols, so that one variance can stand for all."""
    typical = np.median(variance)
    weights = np.square((typical + 1e-12) / (variance + typical + 1e-12))
    power = np.average(np.square(planes) - variance, 1, weights, keepdims=True).clip(1e-6)
    kept = np.minimum(1, (power + typical) / (power + variance))
    error = np.square(kept) * variance + np.square(1 - kept) * power
    return planes * kept, float(error.mean())


def unfaded(received: Received) -> Received:
    """The chunk for a receiver that was built for white noise."""
    if received.gains is None:
        return received
    forced = zero_forced(received.signal, received.noise_variance, received.gains)
    planes, variance = levelled(*(part.reshape(SYMBOLS_PER_BLOCK, -1) for part in forced))
    return Received(received.header, planes.ravel(), variance)
