"""The user's side of a scheme: cuts the secret into cargo, and puts Bob's finds back together."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, model_validator

from covertlink.shared.errors import InputError
from covertlink.shared.link.dither import NARROWER_SHARES
from covertlink.shared.link.geometry import Geometry, layout_of
from covertlink.shared.media.outputs import Outputs
from covertlink.shared.media.reading import Frames, Video
from covertlink.shared.schemes.roles import Cargo


def geometry_of(video: Video, codec: str) -> Geometry:
    return Geometry(video.width, video.height, video.count(), video.fps, layout_of(codec))


@dataclass(frozen=True)
class Consignment:
    """What is to be hidden, and in what."""

    cover: Geometry
    secret: Video | None = None
    payload: Path | None = None
    capacity_ratio: float = 1.0
    design_snr_db: float | None = None
    trim: bool = False
    covert: bool = False
    codec: str = "grid"

    @property
    def usable_chunks(self) -> int:
        """The most chunks, M, that may hide anything."""
        return math.floor(self._ratio * self.cover.chunks)

    def too_short(self, chunks: int, trimming_helps: bool = True) -> InputError:
        """The refusal for a secret that needs this many chunks."""
        frames = (math.ceil(chunks / self._ratio) - 1) * self.cover.layout.frames + 1
        mends = ["send a longer cover"]
        mends += ["raise capacity_ratio"] if self.capacity_ratio < 1 else []
        roomier = self.codec in NARROWER_SHARES and self.design_snr_db is not None
        mends += ["set codec=grid, which leaves half as much room again"] if roomier else []
        mends += ["set trim_secret"] if trimming_helps and self.usable_chunks else []
        return InputError(
            f"The secret does not fit. It needs a cover of at least {frames} frames "
            f"({float(frames / self.cover.fps):.2f} s), and this one has {self.cover.frames}: "
            f"{', or '.join(mends)}."
        )

    @property
    def _ratio(self) -> Fraction:
        return Fraction(self.capacity_ratio).limit_denominator(10**6)


class Delivery(BaseModel):
    """What Bob made of the secret."""

    status: Literal["complete", "partial", "none"]
    found_chunks: list[int]
    """The chunks in which he found something."""
    trimmed: bool = False
    """Only the start of the secret fitted, and the rest was not sent."""
    total_bytes: int | None = None
    missing_ranges: list[tuple[int, int]] | None = None
    """Byte ranges, [start, end), that he lacks."""

    @model_validator(mode="after")
    def _trimmed_is_not_whole(self) -> Self:
        if self.trimmed and self.status == "complete":
            self.status = "partial"
        return self


class Courier(ABC):
    """Made for one transmission. Making it is quick, and refuses a secret that cannot fit."""

    sent_share = 1.0
    """Of the secret video's length, once it is trimmed to fit."""

    def __init__(self, consignment: Consignment) -> None:
        self.consignment = consignment
        self.hidden_chunks: list[int] = []
        self.found_chunks: list[int] = []

    @classmethod
    def chunk_bytes(cls, consignment: Consignment) -> int | None:
        """What one chunk carries, for a scheme that carries bytes."""
        return None

    def schedule(self, rng: np.random.Generator) -> Iterator[Cargo]:
        """Cargo for each chunk of the cover, with the secret in a random M of the N."""
        count, cargoes = self.pack()
        chunks = self.consignment.cover.chunks
        chosen = set(rng.choice(chunks, count, replace=False).tolist())
        self.hidden_chunks = sorted(chosen)
        return (next(cargoes) if chunk in chosen else [] for chunk in range(chunks))

    def receive(self, chunk: int, sent: Cargo, found: Cargo, outputs: Outputs) -> None:
        """Takes what Bob found in the next chunk. `sent` is the truth, for scoring alone."""
        if found:
            self.found_chunks.append(chunk)
        self.unpack(chunk, sent, found, outputs)

    @abstractmethod
    def pack(self) -> tuple[int, Iterator[Cargo]]:
        """M, and the cargo for each of those chunks in order."""

    @abstractmethod
    def unpack(self, chunk: int, sent: Cargo, found: Cargo, outputs: Outputs) -> None: ...

    @abstractmethod
    def finish(self, outputs: Outputs) -> Delivery:
        """Called after the last chunk."""

    @abstractmethod
    def practice_cargo(self, frames: Frames, rng: np.random.Generator) -> Cargo:
        """A full load for a detector's training traffic. `frames` are from another clip."""

    @abstractmethod
    def live_cargo(self, frames: Frames) -> Cargo:
        """A chunk's worth of a live secret, in the cover's size. It needs no other chunk."""

    @abstractmethod
    def live_picture(self, found: Cargo) -> Frames | None:
        """What Bob can show of such cargo."""
