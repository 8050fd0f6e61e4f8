"""PSNR on 8-bit RGB: per frame, then averaged."""

import math

import numpy as np
from numpy.typing import NDArray

MAX_PSNR_DB = 60.0
MID_GREY = 128


def frame_psnr_db(frame: NDArray[np.uint8], truth: NDArray[np.uint8]) -> float:
    rows = (np.maximum(frame, truth) - np.minimum(frame, truth)).reshape(len(frame), -1)
    distances = rows.astype(np.float32)
    error = float(np.vecdot(distances, distances).sum(dtype=np.float64)) / frame.size
    return min(MAX_PSNR_DB, 10 * math.log10(255**2 / error)) if error else MAX_PSNR_DB


class Quality:
    """Of the frames added so far."""

    def __init__(self) -> None:
        self.frames = 0
        self.lost = 0
        self._total_db = 0.0

    def add(self, frames: NDArray[np.uint8] | None, truth: NDArray[np.uint8]) -> None:
        """Both are (T, H, W, 3). Frames that were lost, None, count as mid-grey."""
        self.lost += len(truth) if frames is None else 0
        self.score(np.full_like(truth, MID_GREY) if frames is None else frames, truth)
        self.frames += len(truth)

    def score(self, frames: NDArray[np.uint8], truth: NDArray[np.uint8]) -> None:
        self._total_db += sum(frame_psnr_db(*pair) for pair in zip(frames, truth, strict=True))

    @property
    def psnr_db(self) -> float:
        return self._total_db / self.frames

    @property
    def loss_rate(self) -> float:
        return self.lost / self.frames
