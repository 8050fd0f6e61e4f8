"""A transmission's named outputs: files in a folder, and their scores against the truth."""

from collections import defaultdict
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

from numpy.typing import NDArray

from covertlink.shared.media.reading import Frames
from covertlink.shared.media.writing import Mp4Writer, NpyWriter
from covertlink.shared.metrics.quality import Quality


class Outputs(ExitStack):
    """A context that makes each output when it is first written. Without a folder it keeps nothing.

    With `record`, videos are also kept exactly, as NAME.npy.
    """

    def __init__(self, folder: Path | None, record: bool) -> None:
        super().__init__()
        self.folder, self.record = folder, record
        self.formats: dict[str, list[str]] = {}
        """Each output's file suffixes, the default first."""
        self.quality: dict[str, Quality] = defaultdict(Quality)
        self._videos: dict[str, Mp4Writer] = {}
        self._arrays: dict[str, NpyWriter] = {}
        self._texts: dict[str, BinaryIO | None] = {}

    def add_frames(
        self,
        name: str,
        frames: Frames,
        fps: Fraction,
        values: NDArray[Any] | None = None,
        shown_ms: int | None = None,
    ) -> None:
        """`values`, if given, are what the frames picture, and are recorded in their place.

        `shown_ms` is how long each shows, for a video with uneven frame times.
        """
        if name not in self._videos and (path := self._new(name, "mp4")):
            size = frames.shape[2], frames.shape[1]
            self._videos[name] = Mp4Writer(path, *size, fps, uneven=shown_ms is not None)
            self.callback(self._videos[name].close)
        if name in self._videos:
            self._videos[name].write(frames, shown_ms or 1)
        self._add_rows(name, frames if values is None else values)

    def compare(self, name: str, frames: Frames | None, truth: Frames) -> None:
        """None stands for frames that were lost."""
        self.quality[name].add(frames, truth)

    def add_row(self, name: str, row: NDArray[Any] | None) -> None:
        """Adds to an array that only recorded runs keep."""
        if row is not None:
            self._add_rows(name, row[None])

    def add_line(self, name: str, line: bytes) -> None:
        """Adds to a JSON Lines file that only recorded runs keep."""
        if self.record and name not in self._texts:
            self._texts[name] = self.open(name, "jsonl")
        if file := self._texts.get(name):
            file.write(line + b"\n")

    def open(self, name: str, suffix: str) -> BinaryIO | None:
        path = self._new(name, suffix)
        return self.enter_context(path.open("wb")) if path else None

    def _add_rows(self, name: str, rows: NDArray[Any]) -> None:
        if self.record and name not in self._arrays and (path := self._new(name, "npy")):
            self._arrays[name] = NpyWriter(path)
            self.callback(self._arrays[name].close)
        if name in self._arrays:
            self._arrays[name].write(rows)

    def _new(self, name: str, suffix: str) -> Path | None:
        if self.folder is None:
            return None
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.formats.setdefault(name, []).append(suffix)
        (path := self.folder / f"{name}.{suffix}").touch(0o600)
        return path
