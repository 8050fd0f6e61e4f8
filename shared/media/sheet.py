"""Frames side by side, with captions."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw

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
            frames = open_video(panel.video).frames(size=(WIDTH, HEIGHT))
            *_, frame = islice(frames, panel.frame + 1)
            sheet.paste(Image.fromarray(frame), (left, top + CAPTION))
            ImageDraw.Draw(sheet).text((left, top + 6), panel.caption, "black", font_size=16)
    sheet.save(path)
