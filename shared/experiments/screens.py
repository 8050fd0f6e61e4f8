"""What a receiver's public output becomes: a video with its score, or a coloured segmentation."""

from collections.abc import Iterator

import numpy as np

from covertlink.shared.link.geometry import Geometry
from covertlink.shared.media import maps
from covertlink.shared.media.outputs import Outputs
from covertlink.shared.media.reading import Frames


def show(
    who: str,
    geometry: Geometry,
    chunk: int,
    decoded: Frames,
    covers: Iterator[Frames],
    outputs: Outputs,
) -> None:
    """`covers` gives the chunk's true frames, if they are needed."""
    if decoded.ndim == 3:
        classes = maps.resized(decoded[0], (geometry.width, geometry.height), smooth=False)[None]
        outputs.add_frames(
            f"{who}_segmentation", maps.class_colours(classes), geometry.fps, classes
        )
    else:
        unpadded = np.s_[: geometry.frames_in(chunk), : geometry.height, : geometry.width]
        outputs.compare(f"{who}_cover", decoded[unpadded], next(covers)[unpadded])
        outputs.add_frames(f"{who}_cover", decoded[unpadded], geometry.fps)
