"""The clips that a detector's traffic is made from: how they are split, and how they are cut."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from covertlink.shared.detectors.labels import SPLITS, Split
from covertlink.shared.link.geometry import Geometry, Layout
from covertlink.shared.media.chunking import Size, padded, resized
from covertlink.shared.media.datasets import sources_of
from covertlink.shared.media.reading import Frames, open_video

MIN_SOURCES = 10
SHARES: dict[Split, float] = {"train": 0.6, "calibration": 0.2, "test": 0.2}
CHUNKS = 5
"""In one transmission."""
WINDOW = (320, 240)
"""Larger frames are cropped to this, at their own resolution."""
MAX_FRAMES = 150


@dataclass(frozen=True)
class Footage:
    """A part of a clip, as fractions of the frames that are used."""

    path: Path
    source: int
    span: tuple[float, float] = (0, 1)


class Material(NamedTuple):
    """A transmission's geometry; and each chunk's cover, secret and source."""

    geometry: Geometry
    cover: Frames
    secret: Frames
    sources: list[int]


def split_footage(
    clips: Sequence[tuple[Path, str]], seed: int
) -> tuple[dict[Split, list[Footage]], bool]:
    """Splits by source video. With too few it splits each in time, and is only a demonstration."""
    footage = [Footage(p, source) for (p, _), source in zip(clips, sources_of(clips), strict=True)]
    sources = np.random.default_rng(seed).permutation(sorted({f.source for f in footage}))
    edges = np.cumsum([0, *SHARES.values()])
    demonstration = len(sources) < MIN_SOURCES
    splits: dict[Split, list[Footage]] = {}
    for split, start, end in zip(SPLITS, edges, edges[1:], strict=False):
        if demonstration:
            splits[split] = [Footage(f.path, f.source, (start, end)) for f in footage]
        else:
            chosen = set(sources[round(start * len(sources)) : round(end * len(sources))].tolist())
            splits[split] = [f for f in footage if f.source in chosen]
    return splits, demonstration


def chunks_at(size: Size | None, layout: Layout) -> int:
    """In a transmission. One of large frames has a single chunk, to save time."""
    return 1 if size and not layout.blocks and math.prod(size) > math.prod(WINDOW) else CHUNKS


class Cutter:
    """Cuts transmissions for a codec with this layout."""

    def __init__(self, layout: Layout, rng: np.random.Generator) -> None:
        self.layout, self.rng, self._opened = layout, rng, lru_cache(maxsize=256)(open_video)

    def cut(self, clips: list[Footage], index: int, size: Size | None = None) -> Material:
        """The clips take turns as the cover. Without a `size`, frames keep their resolution."""
        return (self._stills if self.layout.frames == 1 else self._videos)(clips, index, size)

    def _videos(self, clips: list[Footage], index: int, size: Size | None) -> Material:
        """One clip is the cover, and another the secret."""
        turn = index % len(clips)
        other = (turn + self.rng.integers(1, max(2, len(clips)))) % len(clips)
        chunks = chunks_at(size, self.layout)
        length = chunks * self.layout.frames
        cover = self._window(clips[turn], length, size, vary=bool(size))
        geometry = Geometry(cover.shape[2], cover.shape[1], length, Fraction(25))
        secret = self._window(clips[other], length, (geometry.width, geometry.height), bool(size))
        cover, secret = (
            padded(frames, (length, *geometry.padded_shape[1:])).reshape(-1, *geometry.padded_shape)
            for frames in (cover, secret)
        )
        return Material(geometry, cover, secret, [clips[turn].source] * chunks)

    def _stills(self, clips: list[Footage], index: int, size: Size | None) -> Material:
        """Each chunk is a frame of the next clip or image, since neighbours would teach little."""
        chosen = [clips[(CHUNKS * index + chunk) % len(clips)] for chunk in range(CHUNKS)]
        first = self._opened(chosen[0].path)
        geometry = Geometry(*size or (first.width, first.height), CHUNKS, Fraction(25), self.layout)
        frames = []
        for footage in chosen:
            video = self._opened(footage.path)
            start = int(self.rng.uniform(*footage.span) * min(video.count(), MAX_FRAMES))
            frame = next(islice(video.frames(size=size or geometry.reading_size), start, None))
            frames.append(frame[:, ::-1] if self.rng.random() < 0.5 else frame)
        cover = resized(np.stack(frames), geometry.reading_size)[:, None]
        return Material(geometry, cover, cover, [footage.source for footage in chosen])

    def _window(self, footage: Footage, length: int, fill: Size | None, vary: bool) -> Frames:
        """Frames of a window on the clip, mirrored at random. Short footage plays to and fro.

        With `vary`, the zoom lies anywhere from the clip's own to the one that just fills the
        window, so that frames of one size are both sharp and soft. Reflections fill what is left.
        """
        video, rng = self._opened(footage.path), self.rng
        width, height = fill or WINDOW
        zoom = max(width / video.width, height / video.height) if fill else 1
        zoom = zoom ** min(1, rng.uniform(0, 1.5)) if vary else max(1, zoom)
        size = math.ceil(video.width * zoom), math.ceil(video.height * zoom)
        left, top = (
            8 * rng.integers(max(0, a - b) // 8 + 1)
            for a, b in zip(size, (width, height), strict=True)
        )
        usable = min(video.count(), MAX_FRAMES)
        first, last = int(footage.span[0] * usable), int(footage.span[1] * usable + 1e-6)
        start = first + int(rng.integers(max(0, last - first - length) + 1))
        stop = max(start + 1, min(last, start + length))
        window = np.s_[top : top + height, left : left + width]
        frames = np.stack([f[window].copy() for f in islice(video.frames(size=size), start, stop)])
        shape = (length, height, width, 3) if fill else (length, *frames.shape[1:])
        margins = [(0, want - have) for want, have in zip(shape, frames.shape, strict=True)]
        frames = np.pad(frames, margins, "symmetric")
        return np.ascontiguousarray(frames[:, :, ::-1]) if rng.random() < 0.5 else frames
