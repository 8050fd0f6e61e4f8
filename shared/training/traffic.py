"""Labelled traffic for training a detector: short transmissions cut from a set of clips."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from covertlink.shared.detectors.cards import Null, SnrDb, WillieSnrDb
from covertlink.shared.detectors.labels import SPLITS, Label, Split
from covertlink.shared.errors import InputError
from covertlink.shared.link.channel import CHANNELS
from covertlink.shared.link.geometry import CHUNK_FRAMES, Geometry, layout_of
from covertlink.shared.link.signal import Header
from covertlink.shared.link.snr import MAX_SNR_DB, MIN_SNR_DB
from covertlink.shared.media.chunking import padded
from covertlink.shared.media.datasets import sources_of
from covertlink.shared.media.reading import Frames, Video, open_video
from covertlink.shared.schemes.courier import Consignment
from covertlink.shared.schemes.registry import SCHEMES
from covertlink.shared.schemes.roles import Cargo

MIN_SOURCES = 10
SHARES: dict[Split, float] = {"train": 0.6, "calibration": 0.2, "test": 0.2}
CHUNKS = 5
"""In one transmission."""
WINDOW = (320, 240)
"""Larger frames are cropped to this, at their own resolution."""
MAX_FRAMES = 150

_Material = tuple[Geometry, Frames, Frames, list[int]]
"""A transmission's geometry; and each chunk's cover, secret and source."""


class TrafficPlan(BaseModel):
    model_config = ConfigDict(extra="forbid")

    scheme: str
    snrs_db: list[WillieSnrDb]
    """Willie's. Calibration traffic is made for each; other traffic takes them in turn."""
    codecs: list[str] = []
    """Taken in turn. By default, the scheme's best for each SNR."""
    channel: str = "awgn"
    design_snr_db: SnrDb | None = None
    """On a dithered link. By default, Willie's SNR, less the channel's margin."""
    capacity_ratio: float = Field(1, gt=0, le=1)
    null: Null = "own"
    pairs: dict[Split, int]
    """How many covers to send in each split, once in public and once with a secret."""
    seed: int = 0


@dataclass(frozen=True)
class Footage:
    """A part of a clip, as fractions of the frames that are used."""

    path: Path
    source: int
    span: tuple[float, float] = (0, 1)


@dataclass(frozen=True)
class Lesson:
    """One chunk for Alice to send, and the truth about it."""

    header: Header
    cover: Frames
    cargo: Cargo
    label: Label
    snr_db: float


def shared_out(chunks: int) -> dict[Split, int]:
    """The pairs in each split that make about this many chunks, at one SNR."""
    return {split: max(2, round(share * chunks / (2 * CHUNKS))) for split, share in SHARES.items()}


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


class Traffic:
    """The lessons of a plan, in order."""

    def __init__(self, plan: TrafficPlan, footage: dict[Split, list[Footage]]) -> None:
        self.plan, self.footage, self.scheme = plan, footage, SCHEMES[plan.scheme]
        if not self.scheme.dithers and (plan.null == "plain" or plan.design_snr_db is not None):
            raise InputError(f"{plan.scheme} has no dither: leave out null and design_snr_db.")
        self.layout = layout_of(self.scheme.codecs[0])
        self._opened = lru_cache(maxsize=64)(open_video)
        self._rounds: list[tuple[Split, int, float, str]] = []
        for split in SPLITS:
            for index in range(plan.pairs[split]):
                turn = plan.snrs_db[index % len(plan.snrs_db)]
                levels = plan.snrs_db if split == "calibration" else [turn]
                lap = index if split == "calibration" else index // len(plan.snrs_db)
                wanted = plan.codecs[lap % len(plan.codecs)] if plan.codecs else None
                for snr_db in levels:
                    design = self._design_snr_db(snr_db)
                    codec = self.scheme.codec_for(snr_db if design is None else design, wanted)
                    self._rounds.append((split, index, snr_db, codec))
        self.codecs = sorted({codec for *_, codec in self._rounds})

    def __len__(self) -> int:
        return 2 * CHUNKS * len(self._rounds)

    def __iter__(self) -> Iterator[Lesson]:
        rng = np.random.default_rng(self.plan.seed)
        clips = {s: [f[i] for i in rng.permutation(len(f))] for s, f in self.footage.items()}
        for number, (split, index, snr_db, codec) in enumerate(self._rounds):
            make = self._stills if self.layout.frames == 1 else self._videos
            geometry, cover, secret, sources = make(clips[split], index, rng)
            design = self._design_snr_db(snr_db)
            courier = self.scheme.courier(Consignment(geometry, design_snr_db=design, codec=codec))
            count = max(1, math.floor(self.plan.capacity_ratio * CHUNKS + 1e-9))
            for covert in (False, True):
                hidden = rng.permutation(CHUNKS) < count * covert
                dithered = design if covert or self.plan.null == "own" else None
                transmission = 2 * number + covert
                for chunk, hides in enumerate(hidden.tolist()):
                    names = self.plan.scheme, codec
                    yield Lesson(
                        Header(
                            "training",
                            chunk,
                            geometry,
                            *names,
                            design_snr_db=dithered,
                        ),
                        cover[chunk],
                        courier.practice_cargo(secret[chunk], rng) if hides else [],
                        Label(hides, covert, transmission, sources[chunk], split),
                        snr_db,
                    )

    def _design_snr_db(self, snr_db: float) -> float | None:
        if self.plan.design_snr_db is not None or not self.scheme.dithers:
            return self.plan.design_snr_db
        return min(max(snr_db - CHANNELS[self.plan.channel].margin_db, MIN_SNR_DB), MAX_SNR_DB)

    def _videos(self, clips: list[Footage], index: int, rng: np.random.Generator) -> _Material:
        """One clip is the cover, and another the secret."""
        turn = index % len(clips)
        other = (turn + rng.integers(1, max(2, len(clips)))) % len(clips)
        cover = self._cut(clips[turn], rng)
        geometry = Geometry(cover.shape[2], cover.shape[1], len(cover), Fraction(25))
        cover, secret = (
            padded(frames, (len(cover), *geometry.padded_shape[1:])).reshape(
                CHUNKS, *geometry.padded_shape
            )
            for frames in (cover, self._cut(clips[other], rng, geometry))
        )
        return geometry, cover, secret, [clips[turn].source] * CHUNKS

    def _stills(self, clips: list[Footage], index: int, rng: np.random.Generator) -> _Material:
        """Each chunk is a frame of the next clip or image, since neighbours would teach little."""
        chosen = [clips[(CHUNKS * index + chunk) % len(clips)] for chunk in range(CHUNKS)]
        first = self._opened(chosen[0].path)
        geometry = Geometry(first.width, first.height, CHUNKS, Fraction(25), self.layout)
        frames = []
        for footage in chosen:
            video = self._opened(footage.path)
            start = int(rng.uniform(*footage.span) * min(video.count(), MAX_FRAMES))
            frame = next(islice(video.frames(size=geometry.reading_size), start, None))
            frames.append(frame[:, ::-1] if rng.random() < 0.5 else frame)
        cover = np.stack(frames)[:, None]
        return geometry, cover, cover, [footage.source for footage in chosen]

    def _cut(
        self, footage: Footage, rng: np.random.Generator, fit: Geometry | None = None
    ) -> Frames:
        """25 frames of a window on the clip, mirrored at random. Short footage plays to and fro."""
        video: Video = self._opened(footage.path)
        width, height = (fit.width, fit.height) if fit else WINDOW
        zoom = max(1, width / video.width, height / video.height) if fit else 1
        size = math.ceil(video.width * zoom), math.ceil(video.height * zoom)
        left, top = (
            8 * rng.integers(max(0, a - b) // 8 + 1)
            for a, b in zip(size, (width, height), strict=True)
        )
        usable = min(video.count(), MAX_FRAMES)
        first, last = int(footage.span[0] * usable), int(footage.span[1] * usable + 1e-6)
        length = CHUNKS * CHUNK_FRAMES
        start = first + int(rng.integers(max(0, last - first - length) + 1))
        stop = max(start + 1, min(last, start + length))
        window = np.s_[top : top + height, left : left + width]
        frames = np.stack([f[window].copy() for f in islice(video.frames(size=size), start, stop)])
        frames = frames[np.pad(np.arange(len(frames)), (0, length - len(frames)), "symmetric")]
        return np.ascontiguousarray(frames[:, :, ::-1]) if rng.random() < 0.5 else frames
