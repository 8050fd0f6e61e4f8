"""Turns decoded video frames into what a player shows."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby

import av
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter

from covertlink.shared.media import hdr
from covertlink.shared.media.chunking import Frames, Size

UNSPECIFIED = 2


def deinterlaced(frames: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """One frame for one."""
    for (*_, interlaced), run in groupby(frames, _kind):
        yield from (_through_bwdif if interlaced else iter)(run)


def shown_size(frame: av.VideoFrame, pixel_aspect: float) -> Size:
    width, height = max(1, round(frame.width * pixel_aspect)), frame.height
    return (height, width) if _orientation(frame)[0] else (width, height)


def picture(frame: av.VideoFrame, size: Size, scaler: VideoReformatter) -> Frames:
    """Upright RGB, tone-mapped, on black where it is transparent."""
    transposed, across, down = _orientation(frame)
    width, height = size[::-1] if transposed else size
    layout, is_hdr = frame.format, frame.color_trc in (hdr.PQ, hdr.HLG)
    alpha = layout.has_palette or any(part.is_alpha for part in layout.components)
    untagged_hd = frame.colorspace == UNSPECIFIED and frame.height > 576 and not layout.is_rgb
    pixels = scaler.reformat(
        frame,
        width,
        height,
        "rgb48le" if is_hdr else "rgba" if alpha else "rgb24",
        src_colorspace=Colorspace.ITU709 if untagged_hd else None,
        threads=1,
    ).to_ndarray()
    if is_hdr:
        pixels = hdr.tone_mapped(pixels.view(np.uint16), frame.color_trc)
    elif alpha:
        pixels = (pixels[..., :3] * pixels[..., 3:].astype(np.uint16) + 127) // 255
    pixels = pixels.swapaxes(0, 1) if transposed else pixels
    return np.ascontiguousarray(pixels[::down, ::across], dtype=np.uint8)


def _orientation(frame: av.VideoFrame) -> tuple[bool, int, int]:
    """Whether rows and columns swap; then −1 for each axis that is mirrored, across and down."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = (
        np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else [1, 0, 0, 0, 1]
    )
    transposed = abs(a) < abs(b)
    across, down = (c, b) if transposed else (a, d)
    return transposed, -1 if across < 0 else 1, -1 if down < 0 else 1


def _kind(frame: av.VideoFrame) -> tuple[int, int, str, bool]:
    interlaced = bool(frame.interlaced_frame) and min(frame.width, frame.height) >= 8
    return frame.width, frame.height, frame.format.name, interlaced


def _through_bwdif(run: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    first, graph = next(run), av.filter.Graph()
    source = graph.add(
        "buffer",
        f"video_size={first.width}x{first.height}:pix_fmt={first.format.name}:time_base=1/1000:"
        f"colorspace={first.colorspace}:range={first.color_range}",
    )
    graph.link_nodes(source, graph.add("bwdif", "mode=send_frame"), graph.add("buffersink"))
    graph.configure()
    for frame in chain([first], run, [None]):
        graph.vpush(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield graph.vpull()
