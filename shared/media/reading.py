"""Reads a video, a still image or a folder of frames, as a player shows it, at a constant rate."""

import itertools
import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from itertools import chain, islice, pairwise, repeat
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from covertlink.shared.errors import InputError
from covertlink.shared.media import containers, display, limits, stills
from covertlink.shared.media.chunking import Frames, Size, fitted, letterboxed
from covertlink.shared.media.sequences import frames_in, why_not_frames

__all__ = ["Frames", "Video", "open_video"]

FORMATS = "MP4, MOV, MKV, WebM, AVI, MPEG, TS, Y4M, GIF, JPEG, PNG, APNG, BMP and WebP"
VERIFIED_PIXELS = 400_000_000
"""Opening decodes this much, in about a second. Beyond it, the container's word is taken."""

_Stored = Iterator[tuple[float, Callable[[], Frames]]]
"""When each stored frame first shows, and a way to get its picture."""


@dataclass(frozen=True)
class Video(ABC):
    """With the size and timing at which a player shows it."""

    path: Path
    name: str
    """What errors call it."""
    width: int
    height: int
    fps: Fraction
    duration_s: float
    starts_s: tuple[float, ...] = field(default=(), kw_only=True, repr=False)
    """When each stored frame first shows, if their times are uneven."""
    pulse: Callable[[], None] = field(default=lambda: None, kw_only=True, repr=False, compare=False)
    """Called at each frame. By raising, it stops whatever long work is reading them."""

    def count(self, fps: Fraction | None = None) -> int:
        """The number of frames at `fps`, by default the video's own rate."""
        return max(1, round(self.duration_s * (fps or self.fps)))

    def frames(self, fps: Fraction | None = None, size: Size | None = None) -> Iterator[Frames]:
        """Yields `count(fps)` frames, scaled to `size`, one at a time."""
        count, done = self.count(fps), 0
        with _blamed_on(self.name):
            stored = self._stored(size or (self.width, self.height))
            ending: _Stored = iter([(self.duration_s + 1e6, lambda: np.zeros(0, np.uint8))])
            for (_, picture), (end_s, _) in pairwise(chain(stored, ending)):
                self.pulse()
                due = min(count, math.ceil(end_s * (fps or self.fps) - 0.499))
                if due > done:
                    yield from repeat(picture(), due - done)
                    done = due
                if done == count:
                    return

    def stored_count(self) -> int:
        """The number of frames as they are stored, whatever their times."""
        return bisect_left(self.starts_s, self.duration_s) or self.count()

    def each_frame(self) -> Iterator[Frames]:
        """Yields those frames, each once. `frames` would repeat some, and skip others."""
        if not self.starts_s:
            yield from self.frames()
            return
        with _blamed_on(self.name):
            for _, picture in islice(self._stored((self.width, self.height)), self.stored_count()):
                self.pulse()
                yield picture()

    def durations_ms(self) -> list[int]:
        """How long each of those shows. It is empty if the rate is constant."""
        edges = np.round(1000 * np.array([*self.starts_s[: self.stored_count()], self.duration_s]))
        return [max(1, int(step)) for step in np.diff(edges)]

    def first(self, frames: int) -> Self:
        """Cut to that many stored frames."""
        if frames >= self.stored_count():
            return self
        end_s = self.starts_s[frames] if self.starts_s else float(frames / self.fps)
        return replace(self, duration_s=end_s)

    def _starts(self) -> Iterable[float]:
        return self.starts_s or (float(index / self.fps) for index in itertools.count())

    @abstractmethod
    def _stored(self, size: Size) -> _Stored: ...

    def _inner(self, own: Size, size: Size) -> Size:
        """A frame whose shape differs from the first one's gets black bars."""
        whole = self.width, self.height
        within = fitted(own, whole)
        if max(whole[0] - within[0], whole[1] - within[1]) <= 2:
            return size
        width, height = (max(1, a * b // c) for a, b, c in zip(within, size, whole, strict=True))
        return width, height


@dataclass(frozen=True)
class _Clip(Video):
    def _stored(self, size: Size) -> _Stored:
        scaler = VideoReformatter()

        def picture(frame: av.VideoFrame, pixel_aspect: float) -> Frames:
            inner = self._inner(display.shown_size(frame, pixel_aspect), size)
            return letterboxed(display.picture(frame, inner, scaler), size)

        with containers.video_stream(self.path) as (box, stream):
            aspect = float(stream.sample_aspect_ratio or 1)
            frames = display.deinterlaced(containers.decoded(box, stream))
            for time, frame in zip(self._starts(), frames, strict=False):
                yield time, partial(picture, frame, aspect)


@dataclass(frozen=True)
class _Images(Video):
    files: list[Path] = field(repr=False, compare=False)

    def _stored(self, size: Size) -> _Stored:
        def picture(path: Path) -> Frames:
            image = stills.read_still(path)
            return letterboxed(np.array(image.resize(self._inner(image.size, size))), size)

        return zip(self._starts(), (partial(picture, path) for path in self.files), strict=False)


@dataclass(frozen=True)
class _Animation(Video):
    def _stored(self, size: Size) -> _Stored:
        for time, image in zip(self._starts(), stills.animation(self.path), strict=False):
            yield time, partial(np.array, image.resize(size))


def open_video(path: Path, name: str | None = None) -> Video:
    """Checks it, and learns its true length. Errors call it `name`."""
    name = name or path.name
    with _blamed_on(name):
        if path.is_dir():
            if reason := why_not_frames(files := frames_in(path)):
                raise InputError(f"holds photos, not a video's frames ({reason}): choose one.")
            return _open_images(path, name, files)
        if not path.is_file():
            raise InputError("is not a file: check the path.")
        if path.stat().st_size == 0:
            raise InputError("is empty: send a video or an image.")
        if stills.is_still(path):
            return _open_images(path, name, [path])
        return _open_animation(path, name) if stills.is_webp(path) else _open_clip(path, name)


@contextmanager
def _blamed_on(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name} {error}") from None
    except (av.FFmpegError, ValueError, IndexError, OSError) as error:
        raise InputError(
            f"{name} cannot be decoded as a video or an image "
            f"({getattr(error, 'strerror', None) or error}). Check that it is whole, is not a "
            f"playlist, and is one of {FORMATS}."
        ) from None


def _open_images(path: Path, name: str, files: list[Path]) -> Video:
    if not files:
        raise InputError("is a folder without frames: choose a video, or a folder of images.")
    width, height = stills.read_still(files[0]).size
    zoom = min(
        1, math.sqrt(limits.MAX_PIXELS / width / height), limits.MAX_SIDE / max(width, height)
    )
    size, fps = (max(1, int(width * zoom)), max(1, int(height * zoom))), containers.STILL_FPS
    return _Images(path, name, *size, fps, float(len(files) / fps), files)


def _open_animation(path: Path, name: str) -> Video:
    (width, height), durations_s = stills.animation_timing(path)
    times = np.cumsum([0, *durations_s[:-1]]).tolist()
    stated = 1 / Fraction(durations_s[0]).limit_denominator(1000)
    fps, duration_s, starts_s = containers.timing(times, durations_s[-1], stated)
    limits.check_duration(duration_s)
    return _Animation(path, name, width, height, fps, duration_s, starts_s=starts_s)


def _open_clip(path: Path, name: str) -> Video:
    stored, last_s = containers.stored_times(path)
    with containers.video_stream(path) as (box, stream):
        frames = containers.decoded(box, stream)
        if (first := next(frames, None)) is None:
            raise InputError("holds no frames: check that the file is whole.")
        size = display.shown_size(first, float(stream.sample_aspect_ratio or 1))
        limits.check_size(*size)
        most, unit = max(2, VERIFIED_PIXELS // (first.width * first.height)), stream.time_base or 1
        times = [
            None if frame.pts is None else float(frame.pts * unit)
            for frame in islice(chain([first], frames), most)
        ]
        if box.format.name == "avi":
            times = stored[-len(times) :] if len(times) < most else stored
        elif len(times) == most:
            start = times[0]
            times = [t for t in stored if t is None or start is None or t >= start] or times
        fps, duration_s, starts_s = containers.timing(times, last_s, stream.guessed_rate)
    limits.check_duration(duration_s)
    return _Clip(path, name, *size, fps, duration_s, starts_s=starts_s)
