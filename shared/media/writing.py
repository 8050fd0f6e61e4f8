"""Writes videos and arrays a piece at a time."""

from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from numpy.typing import NDArray

from covertlink.shared.media.reading import Frames

BT709 = 1


class Mp4Writer:
    """An MP4 that browsers play: H.264, or VP9 for odd sizes, which H.264 cannot hold in 4:2:0."""

    def __init__(
        self, path: Path, width: int, height: int, fps: Fraction, uneven: bool = False
    ) -> None:
        """A tick is one frame at `fps`; or, if the frame times are `uneven`, a millisecond."""
        self._container = av.open(str(path), "w", "mp4", options={"movflags": "faststart"})
        if width % 2 or height % 2:
            codec, options = "libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "b": "0"}
        else:
            codec, options = "libx264", {"preset": "ultrafast"}
        stream = self._container.add_stream(codec, fps, {"crf": "18", **options})
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
        context = stream.codec_context
        context.colorspace = context.color_primaries = context.color_trc = BT709
        context.color_range, context.thread_count = ColorRange.MPEG, 1
        if uneven:
            stream.time_base = context.time_base = Fraction(1, 1000)
        self._stream, self._converter, self._now = stream, VideoReformatter(), 0
        self._durations: dict[int | None, int] = {}
        self._broken = False

    def write(self, frames: Frames, ticks: int = 1) -> None:
        """Each frame shows for that many ticks."""
        for rgb in frames:
            frame = self._converter.reformat(
                av.VideoFrame.from_ndarray(rgb, "rgb24"),
                format="yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
            frame.pts, self._durations[self._now] = self._now, ticks
            self._now += ticks
            self._mux(frame)

    def close(self) -> None:
        # FFmpeg crashes if it is given more after a header that it could not write.
        if self._broken:
            with suppress(av.FFmpegError):
                self._container.close()
        else:
            with self._container:
                self._mux(None)

    def _mux(self, frame: av.VideoFrame | None) -> None:
        self._broken = True
        for packet in self._stream.encode(frame):
            packet.duration = self._durations.pop(packet.pts)
            self._container.mux(packet)
        self._broken = False


class NpyWriter:
    """A .npy file that grows along its first axis. NumPy's header leaves room for that."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("wb")
        self._header: dict[str, Any] = {}
        self._rows = 0

    def write(self, rows: NDArray[Any]) -> None:
        if not self._header:
            self._header = np.lib.format.header_data_from_array_1_0(np.ascontiguousarray(rows))
            np.lib.format.write_array_header_1_0(self._file, self._header)
        self._file.write(rows.tobytes())
        self._rows += len(rows)

    def close(self) -> None:
        with self._file:
            if self._header:
                self._file.seek(0)
                shape = (self._rows, *self._header["shape"][1:])
                np.lib.format.write_array_header_1_0(self._file, self._header | {"shape": shape})
