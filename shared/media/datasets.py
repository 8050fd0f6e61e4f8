"""Data sets as they are distributed: folders of videos, or of folders of frames."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from covertlink.shared.errors import InputError
from covertlink.shared.media.folders import IMAGE_SUFFIXES, VIDEO_SUFFIXES, among, find_media
from covertlink.shared.media.sequences import frames_in, why_not_frames
from covertlink.shared.provenance import file_digest

UCF101_NAME = re.compile(r"v_(?P<action>\w+)_g(?P<group>\d\d)_c\d\d")
FIRST_TRAINING_GROUP = 8
"""In UCF101's first official split."""
MOT_DETECTOR = re.compile(r"(?<=MOT17-\d\d)-(DPM|FRCNN|SDP)")


def find_clips(root: Path) -> list[Path]:
    """Videos, folders of frames, and each photo by itself.

    It leaves out masks and depth maps, DAVIS's larger copies, and MOT17's repeats of a sequence.
    """
    files = find_media(root, VIDEO_SUFFIXES | IMAGE_SUFFIXES)
    clips, images = among(files, VIDEO_SUFFIXES), defaultdict[Path, list[Path]](list)
    for path in among(files, IMAGE_SUFFIXES):
        images[path.parent].append(path)
    wanted = (f for f in images if not (_is_truth(root, f) or _has_smaller_copy(root, f)))
    for folder in {MOT_DETECTOR.sub("", str(f)): f for f in wanted}.values():
        frames = len(images[folder]) > 1 and not why_not_frames(frames_in(folder))
        clips += [folder] if frames else images[folder]
    if not clips:
        raise InputError(f"{root} holds no videos, folders of frames or photos.")
    return sorted(clips)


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
    return file_digest(clip)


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


def _is_truth(root: Path, folder: Path) -> bool:
    """Masks, labels or depth: DAVIS's, Cityscapes', or those beside a folder called image."""
    below = [each for each in (folder, *folder.parents) if root in each.parents]
    return any(
        each.name.startswith(("Annotations", "gtFine", "gtCoarse", "disparity"))
        or (each.name in ("label", "depth") and (each.parent / "image").is_dir())
        for each in below
    )


def _has_smaller_copy(root: Path, folder: Path) -> bool:
    smaller = folder.parent.parent / "480p" / folder.name
    return smaller != folder and smaller.is_relative_to(root) and smaller.is_dir()
