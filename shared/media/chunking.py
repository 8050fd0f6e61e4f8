"""Groups frames into chunks, and fits them to a size."""

from collections.abc import Iterable, Iterator
from itertools import islice
from types import EllipsisType
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Frames = NDArray[np.uint8]
"""8-bit RGB: (H, W, 3) for one frame, (T, H, W, 3) for several."""
Item = TypeVar("Item")
Size = tuple[int, int]
"""A width and a height."""


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """The last may be shorter."""
    stream = iter(items)
    while group := list(islice(stream, size)):
        yield group


def grouped(frames: Iterable[Frames], size: int) -> Iterator[Frames]:
    """(size, H, W, 3) at a time."""
    return (np.stack(group) for group in batched(frames, size))


def padded(frames: Frames, shape: tuple[int, ...]) -> Frames:
    """Repeats the last frame, row and column, which costs a codec less than black would."""
    if frames.shape == shape:
        return frames
    margins = [(0, want - have) for want, have in zip(shape, frames.shape, strict=True)]
    return np.pad(frames, margins, mode="edge")


def fitted(size: Size, box: Size) -> Size:
    """The largest size of this shape that fits in the box."""
    zoom = min(box[0] / size[0], box[1] / size[1])
    return max(1, round(size[0] * zoom)), max(1, round(size[1] * zoom))


def centred(size: Size, box: Size) -> tuple[EllipsisType, slice, slice, slice]:
    """The index of a picture in the middle of larger frames."""
    left, top = (box[0] - size[0]) // 2, (box[1] - size[1]) // 2
    return np.s_[..., top : top + size[1], left : left + size[0], :]


def letterboxed(frames: Frames, box: Size) -> Frames:
    *lead, height, width, _ = frames.shape
    if (width, height) == box:
        return frames
    canvas = np.zeros((*lead, box[1], box[0], 3), np.uint8)
    canvas[centred((width, height), box)] = frames
    return canvas


def resized(frames: Frames, size: Size) -> Frames:
    if frames.shape[2:0:-1] == size:
        return frames
    return np.stack([np.asarray(Image.fromarray(frame).resize(size)) for frame in frames])
