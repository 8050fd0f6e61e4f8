"""Tone-maps HDR to an ordinary screen (ITU-R BT.2100, BT.2087 and BT.2408)."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from covertlink.shared.media.chunking import Frames

PQ, HLG = 16, 18
"""FFmpeg's numbers for the two transfer curves."""
REFERENCE_WHITE_NITS, HLG_PEAK_NITS = 203, 1000
KNEE = 0.6
"""Of reference white. Light below it is kept as it is, and the rest is squeezed in above."""
_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def tone_mapped(rgb: NDArray[np.uint16], transfer: int) -> Frames:
    """16-bit BT.2020 to 8-bit BT.709."""
    light = _linear(transfer)[rgb]
    if transfer == HLG:
        light *= HLG_PEAK_NITS * (light @ _LUMINANCE)[..., None] ** 0.2
    light = np.maximum(light @ (_TO_BT709.T / REFERENCE_WHITE_NITS), 0)
    peak = np.maximum.reduce([*np.moveaxis(light, -1, 0)], initial=KNEE)[..., None]
    light *= (1 - (1 - KNEE) ** 2 / (peak + 1 - 2 * KNEE)) / peak
    return np.asarray(255 * light ** (1 / 2.4) + 0.5).astype(np.uint8)


@cache
def _linear(transfer: int) -> NDArray[np.float32]:
    """For each code value: nits for PQ, and scene light from 0 to 1 for HLG."""
    code = np.linspace(0, 1, 1 << 16)
    if transfer == HLG:
        upper = (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(code <= 0.5, code**2 / 3, upper).astype(np.float32)
    root = code ** (1 / 78.84375)
    ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
    return np.asarray(10_000 * ratio ** (1 / 0.1593017578125), np.float32)
