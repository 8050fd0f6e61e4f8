"""Random five-frame crops from folders of videos, frames and photos."""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from covertlink.shared.errors import InputError
from covertlink.shared.link.geometry import BLOCK, CHUNK_FRAMES
from covertlink.shared.media.datasets import digest, find_clips
from covertlink.shared.media.folders import described
from covertlink.shared.media.reading import Frames, open_video
from covertlink.shared.provenance import fingerprint

MAX_FRAMES = 300
MAX_SHORT_SIDE = 360
MAX_ZOOM, MAX_STRIDE = 3, 3
STILL_SHARE = 0.06
FLAT_SHARE = 0.02
BAR_SHARE = 0.03
ALIGNED_SHARE = 0.75
"""Most video has been through a block codec, whose grid starts at the frame's corner."""


class Crops:
    """Decodes each file once into `cache`, and samples from memory maps of the result."""

    def __init__(
        self,
        folders: Sequence[Path],
        cache: Path,
        size: int,
        natural: bool = False,
        chosen: Callable[[list[Path]], list[Path]] = list,
        sharp_share: float = 0,
    ) -> None:
        self.size, self.natural, self.sharp_share = size, natural, sharp_share
        cache.mkdir(parents=True, exist_ok=True)
        found = [chosen(find_clips(folder)) for folder in folders]
        self.description = [
            described(folder, len(paths)) for folder, paths in zip(folders, found, strict=True)
        ]
        clips = [(path, digest(path)) for paths in found for path in paths]
        self.fingerprint = fingerprint([content for _, content in clips])
        self.paths = [
            _decoded(path, cache / f"{content[:24]}-{size}.npy", size) for path, content in clips
        ]
        lengths = np.array([len(_mapped(path)) for path in self.paths])
        videos, stills = np.sqrt(lengths) * (lengths >= CHUNK_FRAMES), lengths < CHUNK_FRAMES
        odds = (1 - STILL_SHARE) * videos / max(videos.sum(), 1)
        odds += STILL_SHARE * stills / max(stills.sum(), 1)
        self.odds = odds / odds.sum()

    def batch(self, count: int, rng: np.random.Generator) -> Tensor:
        """uint8 (count, 5, size, size, 3)."""
        chosen = rng.choice(len(self.paths), count, p=self.odds)
        crops = [self._crop(_mapped(self.paths[index]), rng) for index in chosen]
        return torch.from_numpy(np.stack(crops))

    def _crop(self, clip: Frames, rng: np.random.Generator) -> Frames:
        if len(clip) < CHUNK_FRAMES:
            crop = _pan(clip[0], self.size, rng)
        elif self.sharp_share and rng.random() < self.sharp_share:
            crop = _sharpened(clip, self.size, rng)
        else:
            align = BLOCK if self.natural or rng.random() < ALIGNED_SHARE else 1
            start = rng.integers(len(clip) - CHUNK_FRAMES + 1)
            top, left = (
                align * rng.integers((n - self.size) // align + 1) for n in clip.shape[1:3]
            )
            crop = clip[
                start : start + CHUNK_FRAMES, top : top + self.size, left : left + self.size
            ]
        return _augment(torch.from_numpy(np.array(crop)), rng, self.natural).numpy()


@lru_cache(maxsize=200)  # Each map holds a file descriptor, and data sets have thousands of clips.
def _mapped(path: Path) -> Frames:
    frames: Frames = np.load(path, mmap_mode="r")
    return frames


def _augment(crop: Tensor, rng: np.random.Generator, natural: bool) -> Tensor:
    """Flips, swaps colours, and adds what clips lack but users send: flat fields and black bars."""
    odds = {0: 0.2, 2: 0.5} if natural else {0: 0.3, 1: 0.2, 2: 0.5, 3: 0.1}
    crop = crop.flip([axis for axis, chance in odds.items() if rng.random() < chance])
    if not natural and rng.random() < 0.2:
        crop = crop.transpose(1, 2)
    if not natural and rng.random() < 0.1:
        crop = 255 - crop
    if rng.random() < FLAT_SHARE:
        crop[:] = torch.from_numpy(rng.choice([0, 128, 255, int(rng.integers(256))], 1))
        if rng.random() < 0.4:
            crop[:] = torch.from_numpy(rng.integers(256, size=3))
    elif rng.random() < BAR_SHARE:
        crop.narrow(int(rng.integers(1, 3)), 0, int(rng.integers(1, crop.shape[1] // 2))).zero_()
    return crop


def _sharpened(clip: Frames, size: int, rng: np.random.Generator) -> Frames:
    """A larger piece of the clip, shrunk and sped up: finer detail, and faster motion."""
    stride = rng.integers(1, min(MAX_STRIDE, len(clip) // CHUNK_FRAMES) + 1)
    side = rng.integers(size, min(*clip.shape[1:3], MAX_ZOOM * size) + 1)
    start = rng.integers(len(clip) - stride * (CHUNK_FRAMES - 1))
    top, left = (rng.integers(n - side + 1) for n in clip.shape[1:3])
    piece = np.array(clip[start::stride, top : top + side, left : left + side][:CHUNK_FRAMES])
    planes = torch.from_numpy(piece).permute(0, 3, 1, 2)
    return F.interpolate(planes, size, mode="bicubic", antialias=True).permute(0, 2, 3, 1).numpy()


def _pan(image: Frames, size: int, rng: np.random.Generator) -> Frames:
    """A crop that drifts over a still image by fractions of a pixel."""
    extent = np.array(image.shape[1::-1])
    drift = rng.laplace(0, 0.7, 2) * (rng.random() < 0.7)
    corners = rng.uniform(0, extent - size) + np.arange(CHUNK_FRAMES)[:, None] * drift
    pixels = np.stack(np.meshgrid(np.arange(size), np.arange(size)), -1)
    grid = torch.from_numpy((corners[:, None, None] + pixels) / (extent - 1) * 2 - 1).float()
    source = torch.from_numpy(np.array(image)).permute(2, 0, 1)[None].float()
    moved = F.grid_sample(source, grid.flatten(0, 1)[None], "bilinear", "reflection", True)
    return moved[0].permute(1, 2, 0).reshape(-1, size, size, 3).round().byte().numpy()


def _decoded(path: Path, target: Path, size: int) -> Path:
    if not target.exists():
        video = open_video(path)
        short_side = min(video.width, video.height)
        if short_side < size:
            raise InputError(f"{path} is smaller than the {size}×{size} training crop: remove it.")
        shrink = min(1, max(MAX_SHORT_SIDE, size) / short_side)
        frames = video.frames(size=(round(video.width * shrink), round(video.height * shrink)))
        partial = target.with_suffix(f".{os.getpid()}.npy")
        np.save(partial, np.stack(list(islice(frames, MAX_FRAMES))))
        partial.replace(target)
    return target
