"""Groups frames into chunks, and pads them to a size."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from covertlink.shared.media.reading import Frames


def grouped(frames: Iterable[Frames], size: int) -> Iterator[Frames]:
    """(size, H, W, 3) at a time; the last may be shorter."""
    stream = iter(frames)
    while group := list(islice(stream, size)):
        yield np.stack(group)


def padded(frames: Frames, shape: tuple[int, ...]) -> Frames:
    """Repeats the last frame, row and column, which costs a codec less than black would."""
    if frames.shape == shape:
        return frames
    margins = [(0, want - have) for want, have in zip(shape, frames.shape, strict=True)]
    return np.pad(frames, margins, mode="edge")
