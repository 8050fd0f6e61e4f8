"""Maps of classes and of depth, as pictures."""

from collections.abc import Sequence
from functools import cache
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

from covertlink.shared.media.reading import Frames

MIDDLE_DEPTH_M = 2.5
"""It gets the middle colour. The scale is fixed, so that frames can be compared."""
MARKED_DEPTHS_M = (0.5, 1, 1.5, 2, 3, 4, 6, 10, 30)
ROW, COLUMN = 24, 160


def resized(plane: NDArray[Any], size: tuple[int, int], smooth: bool) -> NDArray[Any]:
    """(H, W) to `size`, a width and a height."""
    method = Image.Resampling.BILINEAR if smooth else Image.Resampling.NEAREST
    return np.asarray(Image.fromarray(plane).resize(size, method))


def class_colours(classes: ArrayLike) -> Frames:
    """The colours repeat after 60 classes."""
    pairs = _table("tab20")
    palette = np.concatenate([pairs[::2], pairs[1::2], _table("tab20b"), _table("tab20c")])
    return palette.take(np.asarray(classes), 0, mode="wrap")


def depth_colours(metres: ArrayLike) -> Frames:
    """Red is near, and blue is far."""
    nearness = 1 / (1 + (np.asarray(metres) / MIDDLE_DEPTH_M) ** 1.5)
    return _table("turbo").take(np.asarray(255 * nearness, np.uint8), 0)


def draw_legend(classes: Sequence[str], file: BinaryIO) -> None:
    """A PNG: the classes, and beside them the depth scale."""
    columns = [
        list(zip(classes, class_colours(range(len(classes))), strict=True)),
        [(f"{metres:g} m", depth_colours(metres)) for metres in MARKED_DEPTHS_M],
    ]
    legend = Image.new("RGB", (2 * COLUMN, ROW * max(map(len, columns))), "white")
    pen = ImageDraw.Draw(legend)
    for column, entries in enumerate(columns):
        for row, (name, colour) in enumerate(entries):
            left, top = column * COLUMN + 4, row * ROW + 2
            pen.rectangle((left, top, left + 28, top + ROW - 4), tuple(colour.tolist()))
            pen.text((left + 36, top), name, "black", font_size=17)
    legend.save(file, "png")


@cache
def _table(name: str) -> Frames:
    from matplotlib import colormaps  # Slow to import, and only one scheme needs it.

    colours: Frames = colormaps[name](np.arange(colormaps[name].N), bytes=True)[:, :3].copy()
    return colours
