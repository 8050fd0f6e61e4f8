"""Tells a folder of a video's frames from a folder of photos."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from covertlink.shared.errors import InputError
from covertlink.shared.media import stills
from covertlink.shared.media.folders import IMAGE_SUFFIXES, among

SAMPLED_PAIRS = 9
LEAST_LIKENESS = 0.65
"""The correlation between neighbouring frames, shrunk to 16×12."""


def frames_in(folder: Path) -> list[Path]:
    """Its images, with 2.jpg before 10.jpg."""

    def order(path: Path) -> list[str]:
        return [
            word.zfill(20) if word.isdigit() else word for word in re.split(r"(\d+)", path.name)
        ]

    return sorted(among(folder.iterdir(), IMAGE_SUFFIXES), key=order)


def why_not_frames(files: list[Path]) -> str | None:
    """Frames are numbered, are of one size, and mostly look like the next."""
    if len(files) < 2:
        return None
    if len({re.sub(r"\d+", "0", path.stem) for path in files}) > 1:
        return "their names are not one numbered series"
    likeness = []
    for index in np.unique(np.linspace(0, len(files) - 2, SAMPLED_PAIRS).astype(int)):
        try:
            if not stills.is_still(files[index]):
                return "they are not all still images"
            (size, first), (next_size, second) = map(_outline, files[index : index + 2])
        except InputError as error:
            raise InputError(f"{files[index]}, or the image after it, {error}") from None
        flat = max(first.std(), second.std()) < 8
        spread = np.linalg.norm(first) * np.linalg.norm(second) + 1e-9
        likeness.append(0 if size != next_size else 1 if flat else first @ second / spread)
    return "they are unlike each other" if np.median(likeness) < LEAST_LIKENESS else None


def _outline(path: Path) -> tuple[tuple[int, int], NDArray[np.float64]]:
    image = stills.read_still(path)
    grey = np.asarray(image.convert("L").resize((16, 12)), np.float64).ravel()
    return image.size, grey - grey.mean()
