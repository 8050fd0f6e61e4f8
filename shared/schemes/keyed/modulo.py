"""Modulo-Δ embedding: two coded bits in each dither value, whatever the cover's symbol is.

Phases, s and u, are uint32 in units of Δ/2³², so that they wrap exactly.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from covertlink.shared.link.dither import STEP_IN_SIGMAS

_TURN = 2.0**32


def gray_levels(bits: NDArray[np.uint8]) -> NDArray[np.uint32]:
    """(…, 2) bits to s: 00, 01, 11, 10 sit at 0, Δ/4, Δ/2 and 3Δ/4."""
    first, second = bits[..., 0], bits[..., 1]
    return ((2 * first + (first ^ second)) * np.uint32(2**30)).astype(np.uint32)


def dither(
    cover: NDArray[np.float64], s: NDArray[np.uint32], u: NDArray[np.uint32], step: float
) -> NDArray[np.float64]:
    """e = ((s + u − k·z + Δ/2) mod Δ) − Δ/2, with `cover` as k·z.

    Public chunks come through here too, with s = 0. The sum is an integer until it is uniform:
    any other route to e would round differently, and a noiseless Willie could see that.
    """
    return np.mod((s + u) * (step / _TURN) - cover + step / 2, step) - step / 2


def bit_likelihoods(
    received: NDArray[np.float32], u: NDArray[np.uint32], step: float, variance: ArrayLike
) -> NDArray[np.float32]:
    """(…, 2): log P(bit = 0)/P(bit = 1), for (y − u) mod Δ = s + wrapped Gaussian noise."""
    # The floor keeps the likelihoods finite where the channel is far better than designed.
    sigma = np.maximum(np.sqrt(variance, dtype=np.float32) / step, 0.5 / STEP_IN_SIGMAS)
    phase = np.mod(received.astype(np.float64) / step - u / _TURN, 1).astype(np.float32)
    density = []
    for level in (0, 0.25, 0.5, 0.75):
        near = phase - np.float32(level)
        near = np.abs(near - np.round(near))
        # The two nearest wraps. The third matters only when nothing could be decoded anyway.
        density.append(sum(np.exp(-0.5 * np.square(gap / sigma)) for gap in (near, 1 - near)))
    p00, p01, p11, p10 = density
    ratios = [(p00 + p01) / (p11 + p10), (p00 + p10) / (p01 + p11)]
    return np.asarray(np.log(np.stack(ratios, -1)), np.float32)
