"""Data sets as they are distributed: folders of videos, or of folders of frames."""

import hashlib
import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from covertlink.shared.errors import InputError
from covertlink.shared.media.folders import IMAGE_SUFFIXES, VIDEO_SUFFIXES, among, find_media

UCF101_NAME = re.compile(r"v_(?P<action>\w+)_g(?P<group>\d\d)_c\d\d")
FIRST_TRAINING_GROUP = 8
"""In UCF101's first official split."""
MOT_DETECTOR = re.compile(r"(?<=MOT17-\d\d)-(DPM|FRCNN|SDP)")


def find_clips(root: Path, stills: bool = False) -> list[Path]:
    """Videos, and folders of frames; or, with `stills`, each image by itself.

    It leaves out DAVIS's masks and larger copies, and MOT17's repeats of each sequence.
    """
    files = find_media(root, VIDEO_SUFFIXES | IMAGE_SUFFIXES)
    images = [
        path
        for path in among(files, IMAGE_SUFFIXES)
        if not any(part.startswith("Annotations") for part in path.relative_to(root).parts)
    ]
    folders = [folder for folder, frames in groupby(images, lambda p: p.parent) if [*frames][1:]]
    distinct = {MOT_DETECTOR.sub("", str(f)): f for f in folders if not _has_smaller_copy(root, f)}
    clips = sorted([*among(files, VIDEO_SUFFIXES), *(images if stills else distinct.values())])
    if not clips:
        raise InputError(f"{root} holds no videos, and no folders of frames.")
    return clips


def sources_of(clips: Sequence[tuple[Path, str]]) -> list[int]:
    """Numbers each (path, name) by source video. Copies share one, as do a UCF101 group's clips."""
    numbers: dict[str, int] = {}
    sources: list[int] = []
    for path, name in clips:
        keys = [digest(path)]
        keys += [str(ucf.groups())] if (ucf := UCF101_NAME.match(name)) else []
        sources.append(next((numbers[key] for key in keys if key in numbers), len(sources)))
        numbers.update(dict.fromkeys(keys, sources[-1]))
    return sources


def digest(clip: Path) -> str:
    """The SHA-256 of a file; for a folder, that of its frames' own."""
    if clip.is_dir():
        frames = sorted(among(clip.iterdir(), IMAGE_SUFFIXES))
        return hashlib.sha256("".join(map(digest, frames)).encode()).hexdigest()
    with clip.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def paper_training_clips(paths: list[Path]) -> list[Path]:
    """The SemCovert paper trains on two UCF101 clips of each class, and does not say which.

    These are the first clips of the first two training groups. Other files are all kept.
    """
    taken: dict[str, set[str]] = {}
    chosen = []
    for path in paths:
        if ucf := UCF101_NAME.match(path.name):
            groups, group = taken.setdefault(ucf["action"], set()), ucf["group"]
            if int(group) < FIRST_TRAINING_GROUP or group in groups or len(groups) == 2:
                continue
            groups.add(group)
        chosen.append(path)
    if not chosen:
        raise InputError(f"The paper's split needs UCF101's groups {FIRST_TRAINING_GROUP} to 25.")
    return chosen


def _has_smaller_copy(root: Path, folder: Path) -> bool:
    smaller = folder.parent.parent / "480p" / folder.name
    return smaller != folder and smaller.is_relative_to(root) and smaller.is_dir()
