"""Compresses a video into a given number of bytes, with AV1.

The bytes are a version, the video's size, length and frame rate, then a bare AV1 stream. Version 2
is for uneven frame times, and has each frame's milliseconds, deflated, before the stream.
"""

import io
import math
import os
import struct
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from covertlink.shared.errors import InputError
from covertlink.shared.media.chunking import padded
from covertlink.shared.media.reading import Frames, Video

os.environ.setdefault("SVT_LOG", "1")  # The encoder would print a banner on every pass.

EVEN, UNEVEN = 1, 2
_HEAD = struct.Struct("<BHHIII")
BEST_CRF, WORST_CRF = 4.0, 63.0
LOG_SIZE_PER_CRF = 0.062
"""How fast the size falls, as a first guess."""
PROBE_PRESET, PRESET = 12, 8
LIVE_PRESET, LIVE_WORST_CRF, LIVE_FULLNESS = 10, 58, 0.85
FULL_ENOUGH = 0.93
PASSES = 3
SMALLEST_SIDE = 16
_EXACT = Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


def least_bytes(video: Video) -> int:
    """The smallest budget accepted. Below it a picture is too coarse to be worth sending."""
    return 200 + video.stored_count() * _least_per_frame(video)


def longest_start(video: Video, budget: int) -> Video | None:
    """The video cut to the length that the budget accepts, or None if not even a frame fits."""
    excess = max(0, least_bytes(video) - budget)
    frames = video.stored_count() - math.ceil(excess / _least_per_frame(video))
    return video.first(frames) if frames > 0 else None


def compress_to_fit(video: Video, budget: int) -> bytes:
    """The best picture found in at most `budget` bytes.

    It is coded at a smaller size only if the coarsest quantizer is not enough.
    """
    head = _head(video.width, video.height, video.stored_count(), video.fps, video.durations_ms())
    room, zoom = budget - len(head), 1.0
    while True:
        size = _coded(video.width * zoom), _coded(video.height * zoom)
        stream = _search(video, size, room)
        if len(stream) <= room:
            return head + stream
        if max(size) == SMALLEST_SIDE:
            raise InputError(
                f"The secret cannot be put into {budget:,} bytes: send a longer cover."
            )
        zoom *= min(0.8, math.sqrt(room / len(stream)))


class Segments:
    """Compresses a live video a few frames at a time. Each segment decodes by itself."""

    def __init__(self) -> None:
        self._coarseness = 50.0
        """The quantizer; past the coarsest, it goes on as a smaller picture."""

    def compress(self, frames: Frames, budget: int) -> bytes:
        """Empty if two tries do not fit. Each try steers the next."""
        count, height, width, _ = frames.shape
        head = _head(width, height, count, Fraction(25))
        room = budget - len(head)
        for _ in range(2 if room > 0 else 0):
            excess = max(0, self._coarseness - LIVE_WORST_CRF)
            zoom = math.exp(-excess * LOG_SIZE_PER_CRF * 0.75)
            size = _coded(width * zoom), _coded(height * zoom)
            stream = _encode(frames, size, round(self._coarseness - excess), LIVE_PRESET)
            change = math.log(len(stream) / (LIVE_FULLNESS * room)) / LOG_SIZE_PER_CRF
            self._coarseness = min(max(self._coarseness + change, BEST_CRF), 130)
            if len(stream) <= room:
                return head + stream
        return b""


def durations_in(data: bytes) -> list[int]:
    """How long each frame shows, in milliseconds. It is empty if the rate is constant."""
    return _split(data)[0]


def decompress(data: bytes) -> Iterator[tuple[Fraction, Frames]]:
    """The frame rate beside each frame. Data that is cut short gives the frames that are whole."""
    if not (coded := _split(data)[1]):
        return
    _, width, height, count, *rate = _HEAD.unpack_from(data)
    converter = VideoReformatter()
    with suppress(av.FFmpegError), av.open(io.BytesIO(coded), "r", "obu") as container:
        stream = container.streams.video[0]
        stream.codec_context.options = {"max_frame_delay": "1"}
        for frame in islice(container.decode(stream), count):
            whole = (frame.width, frame.height) == (_coded(width), _coded(height))
            across, down = (frame.width, frame.height) if whole else (width, height)
            kernel = Interpolation.POINT if whole else Interpolation.BICUBIC
            rgb = converter.reformat(
                frame, across, down, "rgb24", interpolation=kernel | _EXACT, threads=1
            )
            picture = rgb.to_ndarray()[:height, :width]
            yield Fraction(*rate), np.ascontiguousarray(picture, dtype=np.uint8)


def _head(
    width: int, height: int, count: int, fps: Fraction, durations_ms: Sequence[int] = ()
) -> bytes:
    rate = fps.limit_denominator(1 << 20).as_integer_ratio()
    table = zlib.compress(np.array(durations_ms, "<u4").tobytes(), 9) if durations_ms else b""
    return _HEAD.pack(UNEVEN if table else EVEN, width, height, count, *rate) + table


def _split(data: bytes) -> tuple[list[int], bytes]:
    """The frames' durations, and the AV1 stream."""
    rest, table = data[_HEAD.size :], zlib.decompressobj()
    if not rest or data[0] == EVEN:
        return [], rest
    if data[0] != UNEVEN:
        raise InputError(f"The secret video has format {data[0]}, which this release cannot read.")
    durations = table.decompress(rest)
    return np.frombuffer(durations, "<u4", len(durations) // 4).tolist(), table.unused_data


def _least_per_frame(video: Video) -> int:
    return 40 + 3 * bool(video.starts_s) + video.width * video.height // 2000


def _coded(length: float) -> int:
    """The encoder takes even sizes only, and no tiny ones."""
    return max(SMALLEST_SIDE, 2 * math.ceil(length / 2))


def _search(video: Video, size: tuple[int, int], room: int) -> bytes:
    """The largest stream found that fits, or the coarsest if none does."""
    aim = math.log(room * (1 + FULL_ENOUGH) / 2)
    crf, slope = 40.0, LOG_SIZE_PER_CRF
    # The careful preset needs about a seventh fewer bytes than the quick one.
    log_size = math.log(0.86 * len(_encode(video.each_frame(), size, crf, PROBE_PRESET)))
    best, tried = b"", dict[float, float]()
    while True:
        guess = round(4 * (crf + (log_size - aim) / slope)) / 4
        if len(tried) >= PASSES:  # Nothing has fitted yet: stop aiming closely.
            guess = max(guess, max(tried) + 2)
        guess = min(max(guess, BEST_CRF), WORST_CRF)
        if best and guess in tried:
            return best
        stream = _encode(video.each_frame(), size, guess, PRESET)
        if tried and guess != crf:
            slope = min(max((log_size - math.log(len(stream))) / (guess - crf), 0.02), 0.25)
        crf, log_size = guess, math.log(len(stream))
        tried[crf] = log_size
        if len(stream) <= room:
            best = max(best, stream, key=len)
        elif crf == WORST_CRF:
            return stream
        if best and (len(best) >= FULL_ENOUGH * room or len(tried) >= PASSES):
            return best


def _encode(frames: Iterable[Frames], size: tuple[int, int], crf: float, preset: int) -> bytes:
    encoder = av.CodecContext.create("libsvtav1", "w")
    assert isinstance(encoder, av.VideoCodecContext)
    (encoder.width, encoder.height), encoder.pix_fmt = size, "yuv420p"
    encoder.time_base, encoder.framerate = Fraction(1, 25), Fraction(25)
    encoder.options = {"preset": str(preset), "svtav1-params": f"tune=1:keyint=-1:crf={crf}"}
    encoder.open()
    _leave_real_time()
    converter, stream = VideoReformatter(), bytearray()
    for index, rgb in enumerate(frames):
        whole = size == (_coded(rgb.shape[1]), _coded(rgb.shape[0]))
        picture = padded(rgb, (size[1], size[0], 3)) if whole else rgb
        frame = converter.reformat(
            av.VideoFrame.from_ndarray(picture, "rgb24"),
            *size,
            "yuv420p",
            interpolation=Interpolation.AREA | Interpolation.ACCURATE_RND,
            threads=1,
        )
        frame.pts = index
        stream += b"".join(map(bytes, encoder.encode(frame)))
    return bytes(stream) + b"".join(map(bytes, encoder.encode(None)))


def _leave_real_time() -> None:
    """As root, SVT-AV1 gives its threads and its caller a priority that starves all other work."""
    if sys.platform == "linux" and os.geteuid() == 0:
        for thread in (int(task.name) for task in Path("/proc/self/task").iterdir()):
            with suppress(OSError):
                if os.sched_getscheduler(thread) == os.SCHED_FIFO:
                    os.sched_setscheduler(thread, os.SCHED_OTHER, os.sched_param(0))
