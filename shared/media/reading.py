"""Reads a video or a still image as upright RGB frames at a constant rate."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from covertlink.shared.errors import InputError

Frames = NDArray[np.uint8]
"""8-bit RGB: (H, W, 3) for one frame, (T, H, W, 3) for several."""

VIDEO_SUFFIXES = frozenset(
    {".avi", ".gif", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".ts", ".webm", ".y4m"}
)
IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".webp"})
MAX_PIXELS = 4096 * 2304
MAX_FPS = 240
STILL_FPS = Fraction(25)

# A playlist posing as a video would make FFmpeg read other files or fetch URLs.
_CONTAINER_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,mpeg,mpegts,mpegvideo,yuv4mpegpipe,gif,flv,ogg,asf,"
    "ivf,h264,hevc,jpeg_pipe,png_pipe,apng,bmp_pipe,webp_pipe,image2",
    "protocol_whitelist": "none",
}


@dataclass(frozen=True)
class Video:
    """A file that is known to decode, with the size and timing at which a player shows it."""

    path: Path
    width: int
    height: int
    fps: Fraction
    duration_s: float
    starts_s: NDArray[np.float64] = field(repr=False, compare=False)
    """When each stored frame first shows."""

    def count(self, fps: Fraction | None = None) -> int:
        """The number of frames at `fps`, by default the video's own rate."""
        return max(1, round(self.duration_s * (fps or self.fps)))

    def frames(
        self, fps: Fraction | None = None, size: tuple[int, int] | None = None
    ) -> Iterator[Frames]:
        """Yields `count(fps)` frames, scaled to `size` (width, height), one at a time."""
        width, height = size or (self.width, self.height)
        times = (np.arange(self.count(fps)) + 0.499) / float(fps or self.fps)
        shown = np.searchsorted(self.starts_s, times, side="right") - 1
        repeats = np.bincount(shown, minlength=len(self.starts_s))
        scaler = VideoReformatter()
        with _video_stream(self.path) as stream:
            for frame, repeat in zip(_decoded(stream), repeats, strict=False):
                if repeat:
                    yield from [_upright(frame, width, height, scaler)] * repeat


def open_video(path: Path, name: str | None = None) -> Video:
    """Decodes the file once, to learn its true length. Errors call it `name`."""
    name = name or path.name
    if not path.is_file():
        raise InputError(f"{name} is not a file: check the path.")
    if path.stat().st_size == 0:
        raise InputError(f"{name} is empty: send a video or an image.")
    try:
        return _probe(path)
    except InputError as error:
        raise InputError(f"{name} {error}") from None
    except av.FFmpegError as error:
        raise InputError(
            f"{name} cannot be decoded as a video or an image ({error.strerror}). Check that it "
            f"is whole, has at most {MAX_PIXELS:,} pixels a frame, and is MP4, MOV, MKV, WebM, "
            "AVI, MPEG, TS, Y4M, GIF, JPEG or PNG."
        ) from None


def find_media(folder: Path, suffixes: frozenset[str] = VIDEO_SUFFIXES) -> list[Path]:
    """The files below `folder` with one of the suffixes, in a fixed order."""
    found = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes and path.is_file() and not path.name.startswith(".")
    )
    if not found:
        raise InputError(f"{folder} holds no files ending in {', '.join(sorted(suffixes))}.")
    return found


@contextmanager
def _video_stream(path: Path) -> Iterator[av.VideoStream]:
    with (
        path.open("rb") as file,
        av.open(file, "r", container_options=_CONTAINER_OPTIONS, metadata_errors="replace") as box,
    ):
        cover_art = av.stream.Disposition.attached_pic
        streams = [s for s in box.streams.video if not s.disposition & cover_art]
        if not streams or streams[0].codec_context is None:
            raise InputError("has no video stream: send a video or an image.")
        streams[0].codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        yield streams[0]


def _decoded(stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    assert isinstance(stream.container, av.container.InputContainer)
    return stream.container.decode(stream)


def _probe(path: Path) -> Video:
    with _video_stream(path) as stream:
        times: list[float | None] = []
        for frame in _decoded(stream):
            if not times:
                aspect = stream.sample_aspect_ratio or 1
                width, height = max(1, round(frame.width * aspect)), frame.height
                if _quarter_turns(frame) % 2:
                    width, height = height, width
            times.append(frame.time)
        if not times:
            raise InputError("holds no frames: check that the file is whole.")
        if width * height > MAX_PIXELS:
            raise InputError(
                f"shows at {width}×{height}: scale it to {MAX_PIXELS:,} pixels or less."
            )
        # AVI has no presentation times: its frames show in turn, at the stated rate.
        timed = stream.container.format.name != "avi"
        fps, starts = _timing(times if timed else [None] * len(times), stream.guessed_rate)
    return Video(path, width, height, fps, float(starts[-1] + 1 / fps), starts)


def _timing(
    times: list[float | None], stated: Fraction | None
) -> tuple[Fraction, NDArray[np.float64]]:
    """The rate to send at, and each frame's start. A variable rate becomes its median."""
    fps = Fraction(stated) if stated and stated <= MAX_FPS and len(times) > 1 else STILL_FPS
    regular = np.arange(len(times)) / float(fps)
    starts = np.array(times, dtype=np.float64)
    starts -= starts[0]
    if not (np.diff(starts) > 0).all() or not (abs(starts - regular) > 0.5 / fps).any():
        return fps, regular
    median = Fraction(1 / np.median(np.diff(starts))).limit_denominator(1001)
    return min(max(median, Fraction(1)), Fraction(MAX_FPS)), starts


def _quarter_turns(frame: av.VideoFrame) -> int:
    return round(frame.rotation / 90) % 4


def _upright(frame: av.VideoFrame, width: int, height: int, scaler: VideoReformatter) -> Frames:
    turns = _quarter_turns(frame)
    if turns % 2:
        width, height = height, width
    rgb = scaler.reformat(frame, width, height, "rgb24", threads=1).to_ndarray()
    return np.ascontiguousarray(np.rot90(rgb, turns), dtype=np.uint8)
