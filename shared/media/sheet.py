"""Frames side by side, with captions."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageOps

from covertlink.shared.media.reading import open_video

WIDTH, HEIGHT, CAPTION, GAP = 320, 240, 28, 8


class Panel(NamedTuple):
    caption: str
    video: Path
    frame: int


def draw_sheet(rows: Sequence[Sequence[Panel]], path: Path) -> None:
    size = len(rows[0]) * (WIDTH + GAP) + GAP, len(rows) * (CAPTION + HEIGHT + GAP)
    sheet = Image.new("RGB", size, "white")
    for row, panels in enumerate(rows):
        for column, panel in enumerate(panels):
            left, top = GAP + column * (WIDTH + GAP), row * (CAPTION + HEIGHT + GAP)
            *_, frame = islice(open_video(panel.video).frames(), panel.frame + 1)
            picture = ImageOps.contain(Image.fromarray(frame), (WIDTH, HEIGHT))
            sheet.paste(picture, (left, top + CAPTION))
            ImageDraw.Draw(sheet).text((left, top + 6), panel.caption, "black", font_size=16)
    sheet.save(path)
