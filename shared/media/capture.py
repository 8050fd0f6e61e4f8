"""Frames from a camera, a stream or a file, as they would play. Only the command line uses it."""

import sys
import time
from collections.abc import Generator, Iterator
from fractions import Fraction
from itertools import count
from pathlib import Path

import av
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from covertlink.shared.errors import InputError
from covertlink.shared.media import display
from covertlink.shared.media.chunking import Frames, Size, fitted
from covertlink.shared.media.containers import decoded
from covertlink.shared.media.reading import open_video

TIMEOUT_S = 15
POLL_S = 0.005


def capture(source: str, box: Size, fps: int) -> Generator[Frames, None, None]:
    """`source` is a camera's number or device, a URL, or a path, which is looped."""
    path = Path(source)
    if path.is_file() or path.is_dir():
        timed = _looped(path, box, fps)
    elif source.isdigit() or path.is_char_device() or "://" in source:
        timed = _streamed(source, box)
    else:
        raise InputError(f"{source} is not a file, a camera or a URL: check it.")
    origin, latest = None, -1.0
    for at, frame in timed:
        if origin is None or abs(origin + at - time.monotonic()) > 1:  # It jumped, or fell behind.
            origin, latest = time.monotonic() - at, at - 1
        if at - latest >= 0.45 / fps:
            time.sleep(max(0, origin + at - time.monotonic()))
            latest = at
            yield frame


def _looped(path: Path, box: Size, fps: int) -> Iterator[tuple[float, Frames]]:
    video, ticks = open_video(path), count()
    while True:
        for frame in video.frames(Fraction(fps), fitted((video.width, video.height), box)):
            yield next(ticks) / fps, frame


def _streamed(source: str, box: Size) -> Iterator[tuple[float, Frames]]:
    kind, options, scaler = None, dict[str, str](), VideoReformatter()
    if "://" not in source and sys.platform == "darwin":
        kind, options = "avfoundation", {"framerate": "30"}
    elif "://" not in source:
        kind, source = "v4l2", f"/dev/video{source}" if source.isdigit() else source
    try:
        with av.open(source, "r", kind, options, timeout=TIMEOUT_S) as container:
            if not container.streams.video:
                raise InputError("The source has no video.")
            stream = container.streams.video[0]
            for frame in display.deinterlaced(_patiently(container, stream)):
                size = display.shown_size(frame, float(stream.sample_aspect_ratio or 1))
                at = time.monotonic() if frame.pts is None else frame.time
                yield at, display.picture(frame, fitted(size, box), scaler)
    except av.FFmpegError as error:  # Its own text has the URL, which may hold a password.
        raise InputError(f"The camera or stream cannot be read: {error.strerror}.") from None


def _patiently(container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    """A camera on macOS does not wait for its next frame: it answers EAGAIN until there is one."""
    latest = time.monotonic()
    while True:
        try:
            for frame in decoded(container, stream):
                yield frame
                latest = time.monotonic()
            return
        except av.BlockingIOError:
            if time.monotonic() - latest > TIMEOUT_S:
                raise
            time.sleep(POLL_S)
