"""Where a session's frames and cargo come from. Taking them never waits."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from typing import Generic, TypeVar

import numpy as np

from covertlink.shared.link.geometry import Geometry
from covertlink.shared.media.chunking import Frames, fitted, grouped, letterboxed
from covertlink.shared.media.reading import Video
from covertlink.shared.schemes.courier import Consignment, Courier
from covertlink.shared.schemes.roles import Cargo

Item = TypeVar("Item")
WINDOW = 10
"""Chunks, of which a random share hide."""


class Ahead(Generic[Item]):
    """Makes the next item in a thread of its own."""

    def __init__(self, make: Callable[[], Item]) -> None:
        self._make, self._thread = make, ThreadPoolExecutor(1)
        self._next = self._thread.submit(make)

    def take(self) -> Item | None:
        if not self._next.done():
            return None
        ready, self._next = self._next, self._thread.submit(self._make)
        return ready.result()

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)


def looped(video: Video, geometry: Geometry) -> Iterator[Frames]:
    """Chunks without end, in the session's size and rate."""
    box = geometry.width, geometry.height
    size = fitted((video.width, video.height), box)
    size = box if max(box[0] - size[0], box[1] - size[1]) <= 1 else size

    def frames() -> Iterator[Frames]:
        if video.count() == 1:  # A photo would be decoded again for each frame.
            still = next(video.frames(size=size))
            while True:
                yield still
        while True:
            yield from video.frames(geometry.fps, size)

    return (letterboxed(chunk, box) for chunk in grouped(frames(), geometry.layout.frames))


class Pushed:
    """Frames that come at any rate. The last one is held until there is another."""

    def __init__(self, geometry: Geometry) -> None:
        self._count, self._lock = geometry.layout.frames, threading.Lock()
        self._last: Frames = np.zeros((geometry.height, geometry.width, 3), np.uint8)
        self._new = deque[Frames](maxlen=3 * self._count)

    def put(self, frame: Frames) -> None:
        with self._lock:
            self._new.append(frame)

    def take(self) -> Frames:
        with self._lock:
            frames = [*self._new] or [self._last]
            self._new.clear()
            self._last = frames[-1]
        spread = np.linspace(len(frames) - 1, 0, self._count)[::-1].round().astype(int)
        return np.stack([frames[index] for index in spread])


@dataclass(frozen=True)
class Parcel:
    """One chunk of the secret, packed for particular settings."""

    consignment: Consignment
    courier: Courier
    frames: Frames
    cargo: Cargo


class Packer:
    """Packs the secret all the time, hiding or not, so that the load does not show which."""

    def __init__(self, kind: type[Courier], secret: Callable[[], Frames]) -> None:
        self._courier, self._secret = lru_cache(maxsize=1)(kind), secret

    def pack(self, consignment: Consignment) -> Parcel:
        courier, frames = self._courier(consignment), self._secret()
        return Parcel(consignment, courier, frames, courier.live_cargo(frames))


def schedule(ratio: Callable[[], float], rng: np.random.Generator) -> Iterator[bool]:
    """Whether each chunk may hide: a random M of every N, starting afresh at a new ratio."""
    owed = 0.0
    while True:
        share = ratio()
        count, owed = divmod(owed + share * WINDOW + 1e-9, 1)
        for hides in (rng.permutation(WINDOW) < count).tolist():
            if ratio() != share:
                break
            yield hides
