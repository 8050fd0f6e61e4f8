"""Labelled traffic for training a detector: short transmissions cut from a set of clips."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import count, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from covertlink.shared.detectors.cards import Null, SnrDb, WillieSnrDb
from covertlink.shared.detectors.labels import SPLITS, Label, Split
from covertlink.shared.errors import InputError
from covertlink.shared.link.channel import CHANNELS
from covertlink.shared.link.geometry import Geometry, layout_of
from covertlink.shared.link.signal import Header
from covertlink.shared.link.snr import MAX_SNR_DB, MIN_SNR_DB
from covertlink.shared.media.chunking import Size
from covertlink.shared.media.reading import Frames, open_video
from covertlink.shared.schemes.courier import Consignment
from covertlink.shared.schemes.registry import SCHEMES
from covertlink.shared.schemes.roles import Cargo
from covertlink.shared.training.footage import CHUNKS, SHARES, WINDOW, Cutter, Footage, chunks_at

SIZES = (64, 48), (160, 120), WINDOW
"""Thresholds are set at these, and at the largest frame among the clips."""
LEAST_FOR_THRESHOLDS = 20
"""Clips at each size: fewer could not show a false-alarm rate of 5%."""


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
    sizes: list[Size] = []
    """Frame sizes to set thresholds at. Without any, they come from the calibration split alone."""
    seed: int = 0


@dataclass(frozen=True)
class Lesson:
    """One chunk for Alice to send, and the truth about it."""

    header: Header
    cover: Frames
    cargo: Cargo
    label: Label
    snr_db: float
    material: int
    """Lessons with the same number and chunk have the same cover."""


class _Link(NamedTuple):
    snr_db: float
    design_snr_db: float | None
    codec: str


class _Round(NamedTuple):
    """One cover, and the links that it is sent over."""

    split: Split
    turn: int
    links: list[_Link]
    size: Size | None = None


def shared_out(chunks: int) -> dict[Split, int]:
    """The pairs in each split that make about this many chunks, at one SNR."""
    return {split: max(2, round(share * chunks / (2 * CHUNKS))) for split, share in SHARES.items()}


def sizes_for(clips: Sequence[Path], more: Sequence[Size] = ()) -> list[Size]:
    """The usual sizes, `more`, and the largest frame of the clips if it is larger than those."""
    sizes = [*SIZES, *more]
    largest = max(((v.width, v.height) for v in map(open_video, clips)), key=math.prod)
    return [*sizes, largest] if math.prod(largest) > max(map(math.prod, sizes)) else sizes


def _shuffled(footage: list[Footage], rng: np.random.Generator) -> list[Footage]:
    return [footage[index] for index in rng.permutation(len(footage))]


class Traffic:
    """The lessons of a plan, in order."""

    def __init__(self, plan: TrafficPlan, footage: dict[Split, list[Footage]]) -> None:
        self.plan, self.footage, self.scheme = plan, footage, SCHEMES[plan.scheme]
        if not self.scheme.dithers and (plan.null == "plain" or plan.design_snr_db is not None):
            raise InputError(f"{plan.scheme} has no dither: leave out null and design_snr_db.")
        self.layout = layout_of(self.scheme.codecs[0])
        self._rounds = [*self._fitting_rounds(), *self._threshold_rounds()]
        self.codecs = sorted({link.codec for each in self._rounds for link in each.links})

    def __len__(self) -> int:
        return sum(2 * len(r.links) * chunks_at(r.size, self.layout) for r in self._rounds)

    def __iter__(self) -> Iterator[Lesson]:
        rng = np.random.default_rng(self.plan.seed)
        clips = {split: _shuffled(self.footage[split], rng) for split in SPLITS}
        wider = _shuffled(self.footage.get("thresholds", []), rng.spawn(1)[0])
        clips["thresholds"] = wider or clips["calibration"]
        cutter, transmissions = Cutter(self.layout, rng), count()
        for number, (split, turn, links, size) in enumerate(self._rounds):
            geometry, cover, secret, sources = cutter.cut(clips[split], turn, size)
            hiding = max(1, math.floor(self.plan.capacity_ratio * len(cover) + 1e-9))
            for (snr_db, design, codec), covert in product(links, (False, True)):
                consignment = Consignment(geometry, design_snr_db=design, codec=codec)
                courier, transmission = self.scheme.courier(consignment), next(transmissions)
                dithered = design if covert or self.plan.null == "own" else None
                hidden = rng.permutation(len(cover)) < hiding * covert
                for chunk, hides in enumerate(hidden.tolist()):
                    yield Lesson(
                        Header("training", chunk, geometry, self.plan.scheme, codec, 0, dithered),
                        cover[chunk],
                        courier.practice_cargo(secret[chunk], rng) if hides else [],
                        Label(hides, covert, transmission, sources[chunk], split),
                        snr_db,
                        number,
                    )

    def _fitting_rounds(self) -> Iterator[_Round]:
        snrs_db = self.plan.snrs_db
        for split in SPLITS:
            for turn in range(self.plan.pairs[split]):
                levels = snrs_db if split == "calibration" else [snrs_db[turn % len(snrs_db)]]
                lap = turn if split == "calibration" else turn // len(snrs_db)
                for snr_db in levels:
                    yield _Round(split, turn, [self._link(snr_db, snr_db, lap)])

    def _threshold_rounds(self) -> Iterator[_Round]:
        """Willie's SNR need not be the one that the dither was sized for, so all pairs are sent."""
        plan = self.plan
        each = CHUNKS if self.layout.frames == 1 else 1  # Clips in one transmission.
        footage = self.footage.get("thresholds", self.footage["calibration"])
        clips = min(len(footage), 2 * each * plan.pairs["calibration"])
        turns = math.ceil(max(LEAST_FOR_THRESHOLDS, clips) / each)
        by_pixels = {Geometry(*s, 1, Fraction(1), self.layout).pixels: s for s in plan.sizes[::-1]}
        for size, turn in product(by_pixels.values(), range(turns)):
            links = [
                self._link(snr_db, planned_db, turn)
                for snr_db in plan.snrs_db
                for planned_db in (plan.snrs_db if plan.null == "own" else [snr_db])
            ]
            yield _Round("thresholds", turn, [*dict.fromkeys(links)], size)

    def _link(self, snr_db: float, planned_db: float, lap: int) -> _Link:
        codecs, design = self.plan.codecs, self._design_snr_db(planned_db)
        wanted = codecs[lap % len(codecs)] if codecs else None
        return _Link(
            snr_db, design, self.scheme.codec_for(snr_db if design is None else design, wanted)
        )

    def _design_snr_db(self, snr_db: float) -> float | None:
        if self.plan.design_snr_db is not None or not self.scheme.dithers:
            return self.plan.design_snr_db
        return min(max(snr_db - CHANNELS[self.plan.channel].margin_db, MIN_SNR_DB), MAX_SNR_DB)
