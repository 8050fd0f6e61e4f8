"""Takes the camera's motion out of a chunk, by rolling each frame onto the middle one.

A roll only reorders pixels, so it is undone exactly and leaves the error as it is.
"""

from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from covertlink.shared.link.geometry import BLOCK, CHUNK_FRAMES
from covertlink.shared.media.reading import Frames

Value = TypeVar("Value", bound=np.generic)
Shifts = NDArray[np.int16]
"""(5, 2): pixels down and to the right, for each frame."""

WHITENING = 0.6
LEAST_GAIN_DB = 0.5
"""A roll leaves a seam, and moves the source's own block grid. It must pay for that."""


def no_shifts() -> Shifts:
    return np.zeros((CHUNK_FRAMES, 2), np.int16)


def camera_shifts(frames: Frames) -> Shifts:
    """By phase correlation between neighbouring frames' green planes."""
    green = frames[..., 1].astype(np.float32)
    size = green.shape[1:]
    spectra = torch.fft.rfft2(torch.from_numpy(green))
    cross = spectra[:-1] * spectra[1:].conj()
    power = (cross * cross.conj()).real + 1e-6
    surfaces = torch.fft.irfft2(cross * power.log().mul_(-WHITENING / 2).exp_(), size)
    steps = np.unravel_index(surfaces.flatten(1).numpy().argmax(1), size)
    path = np.cumsum([(0, 0), *zip(*steps, strict=True)], 0)
    shifts: Shifts = ((path - path[CHUNK_FRAMES // 2]) % size).astype(np.int16)
    if shifts.any() and _motion_db(green) - _motion_db(rolled(green, shifts)) > LEAST_GAIN_DB:
        return shifts
    return no_shifts()


def rolled(frames: NDArray[Value], shifts: Shifts) -> NDArray[Value]:
    if not shifts.any():
        return frames
    return np.stack([np.roll(f, shift, (0, 1)) for f, shift in zip(frames, shifts, strict=True)])


def _motion_db(planes: NDArray[np.float32]) -> float:
    """The mean level of each block's variance over time."""
    variance: Tensor = torch.from_numpy(planes.var(0))
    return float(10 * (F.avg_pool2d(variance[None], BLOCK) + 3).log10().mean())
