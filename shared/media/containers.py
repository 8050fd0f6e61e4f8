"""Opens a video file, and finds when its frames show."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.container import InputContainer

from covertlink.shared.errors import InputError
from covertlink.shared.media import limits
from covertlink.shared.media.truncation import is_cut_off

STILL_FPS = Fraction(25)

# A playlist posing as a video would make FFmpeg read other files or fetch URLs.
_CONTAINER_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,mpeg,mpegts,mpegvideo,yuv4mpegpipe,gif,flv,ogg,asf,"
    "ivf,h264,hevc,apng",
    "protocol_whitelist": "none",
}
_STATE_THEIR_LENGTH = ("mov", "matroska", "avi")
"""Other containers may end anywhere, as a recording of a broadcast does."""


@contextmanager
def video_stream(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    with (
        os.fdopen(os.open(path, os.O_RDONLY), "rb") as file,  # Nameless, or its suffix would count.
        av.open(file, "r", container_options=_CONTAINER_OPTIONS, metadata_errors="replace") as box,
    ):
        cover_art = av.stream.Disposition.attached_pic
        streams = [s for s in box.streams.video if not s.disposition & cover_art]
        if not streams or streams[0].codec_context is None:
            raise InputError("has no video stream: send a video or an image.")
        context = streams[0].codec_context
        limits.check_size(context.width, context.height)
        context.options = {"max_pixels": str(limits.MAX_PIXELS * 9 // 8)}  # It counts padding.
        yield box, streams[0]


def decoded(box: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    """A stream that may start or end anywhere has packets there that do not decode."""
    decoder, lenient = stream.codec_context, not box.format.name.startswith(_STATE_THEIR_LENGTH)
    alpha = {key.lower(): value for key, value in stream.metadata.items()}.get("alpha_mode") == "1"
    if alpha and (name := {"vp8": "libvpx", "vp9": "libvpx-vp9"}.get(decoder.name)):
        options, decoder = (
            decoder.options,
            cast(av.VideoCodecContext, av.CodecContext.create(name, "r")),
        )
        decoder.options = options  # FFmpeg's own decoder would drop the alpha.
    for packet in box.demux(stream):
        try:
            yield from decoder.decode(packet)
        except av.InvalidDataError:
            if not lenient:
                raise


def stored_times(path: Path) -> list[float | None]:
    """Each stored frame's time, without decoding. It refuses a file that is too long or cut off."""
    with video_stream(path) as (box, stream):
        limits.check_duration((box.duration or 0) / av.time_base)
        period_s = min(1.0, 1 / float(stream.guessed_rate or STILL_FPS))
        times: list[float | None] = []
        end = 0
        for packet in box.demux(stream):
            if packet.size and not packet.is_discard:
                times.append(
                    None if packet.pts is None else packet.pts * float(packet.time_base or 0)
                )
                end = (packet.pos or 0) + packet.size
                limits.check_duration(len(times) * period_s)
        if is_cut_off(path, box.format.name, end):
            raise InputError("is cut off: copy or download it again.")
    return times if None in times else sorted(times, key=lambda time: time or 0)


def timing(times: list[float | None], stated: Fraction | None) -> tuple[Fraction, float, bool]:
    """The rate to send at, the duration, and whether the rate varies. Then it is the median."""
    plausible = stated and stated <= limits.MAX_FPS and len(times) > 1
    fps = Fraction(stated or 0) if plausible else STILL_FPS
    starts = np.array(times, dtype=np.float64)
    starts -= starts[0]
    drift = starts - np.arange(len(times)) / float(fps)
    if not (np.diff(starts) > 0).all() or not (abs(drift) > 0.5 / fps).any():
        return fps, float(len(times) / fps), False
    median = Fraction(1 / np.median(np.diff(starts))).limit_denominator(1001)
    fps = min(max(median, Fraction(1)), Fraction(limits.MAX_FPS))
    return fps, float(starts[-1] + 1 / fps), True
