"""What a receiver's public output becomes: a video with its score, or a coloured segmentation."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from covertlink.shared.link.geometry import Geometry
from covertlink.shared.media import maps
from covertlink.shared.media.outputs import Outputs
from covertlink.shared.media.reading import Frames
from covertlink.shared.metrics.quality import MeanPsnr


class Screen(Protocol):
    @property
    def psnr_db(self) -> float | None: ...

    def show(self, chunk: int, decoded: Frames, covers: Iterator[Frames]) -> None:
        """`covers` gives the chunk's true frames, to a screen that needs them."""


class VideoScreen:
    def __init__(self, who: str, geometry: Geometry, outputs: Outputs) -> None:
        self.name, self.geometry, self.outputs = f"{who}_cover", geometry, outputs
        self.quality = MeanPsnr()

    @property
    def psnr_db(self) -> float:
        return self.quality.db

    def show(self, chunk: int, decoded: Frames, covers: Iterator[Frames]) -> None:
        geometry = self.geometry
        unpadded = np.s_[: geometry.frames_in(chunk), : geometry.height, : geometry.width]
        self.quality.add(decoded[unpadded], next(covers)[unpadded])
        self.outputs.add_frames(self.name, decoded[unpadded], geometry.fps)


class SegmentationScreen:
    psnr_db = None

    def __init__(self, who: str, geometry: Geometry, outputs: Outputs) -> None:
        self.name, self.geometry, self.outputs = f"{who}_segmentation", geometry, outputs

    def show(self, chunk: int, decoded: Frames, covers: Iterator[Frames]) -> None:
        geometry = self.geometry
        classes = maps.resized(decoded[0], (geometry.width, geometry.height), smooth=False)[None]
        self.outputs.add_frames(self.name, maps.class_colours(classes), geometry.fps, classes)
