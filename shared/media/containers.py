"""Opens a video file, and finds when its frames show."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, cast

import av
import numpy as np
from av.container import InputContainer

from covertlink.shared.errors import InputError
from covertlink.shared.media import limits
from covertlink.shared.media.truncation import is_cut_off

STILL_FPS = Fraction(25)
ROUNDING_S = 0.002
"""Containers store times to the millisecond."""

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


def stored_times(path: Path) -> tuple[list[float | None], float]:
    """Each stored frame's time, and how long the last one shows, which is 0 if nothing says.

    It decodes nothing, and refuses a file that is too long or cut off.
    """
    with video_stream(path) as (box, stream):
        limits.check_duration((box.duration or 0) / av.time_base)
        period_s = min(1.0, 1 / float(stream.guessed_rate or STILL_FPS))
        times: list[float | None] = []
        end, last, unit = 0, (-math.inf, 0.0), float(stream.time_base or 0)
        for packet in box.demux(stream):
            if packet.size and not packet.is_discard:
                # AVI has no presentation times: its frames take the slots in turn.
                stamp = packet.dts if box.format.name == "avi" else packet.pts
                times.append(None if stamp is None else stamp * unit)
                last = max(last, (times[-1] or 0, (packet.duration or 0) * unit))
                end = (packet.pos or 0) + packet.size
                limits.check_duration(len(times) * period_s)
        if is_cut_off(path, box.format.name, end):
            raise InputError("is cut off: copy or download it again.")
        last_s = max(last[1], _stated_end_s(box, stream) - last[0])
    return times if None in times else sorted(times, key=lambda time: time or 0), last_s


def _stated_end_s(box: InputContainer, stream: av.VideoStream) -> float:
    """Matroska and AVI can hold the last frame without saying so in its packet."""
    if box.format.name == "avi":
        return float(stream.frames * (stream.time_base or 0))
    if not box.format.name.startswith("matroska"):
        return -math.inf
    if len(box.streams) == 1:
        return (box.duration or 0) / av.time_base
    tag = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", ""))
    return 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3]) if tag else -math.inf


class Timing(NamedTuple):
    fps: Fraction
    """The stated rate; or, if the frames stray from it, their median."""
    duration_s: float
    starts_s: tuple[float, ...] = ()
    """When each frame first shows. It is empty if the rate is constant."""


def timing(times: Sequence[float | None], last_s: float, stated: Fraction | None) -> Timing:
    plausible = stated and stated <= limits.MAX_FPS and len(times) > 1
    fps = Fraction(stated or 0) if plausible else STILL_FPS
    even, starts = Timing(fps, float(len(times) / fps)), np.array(times, dtype=np.float64)
    starts -= starts[0]
    if len(times) == 1 or not (np.diff(starts) > 0).all():
        return even
    drift = np.abs(starts - np.arange(len(times)) / float(fps)).max()
    if drift > 0.5 / fps:
        median = Fraction(1 / np.median(np.diff(starts))).limit_denominator(1001)
        fps = min(max(median, Fraction(1)), Fraction(limits.MAX_FPS))
    last_s = last_s if last_s > ROUNDING_S else float(1 / fps)
    if drift <= ROUNDING_S and abs(last_s - 1 / fps) <= ROUNDING_S:
        return even
    return Timing(fps, float(starts[-1] + last_s), tuple(starts.tolist()))
