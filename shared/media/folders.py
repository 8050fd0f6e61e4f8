"""Folders that users name."""

from collections.abc import Iterable
from pathlib import Path

from covertlink.shared.errors import InputError

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".apng", ".avi", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg"}
    | {".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv", ".y4m"}
)
IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".webp"})


def require_empty(folder: Path) -> None:
    """Outputs never overwrite a user's files, nor mix with another run's."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already has something in it: choose a new or empty folder.")


def claim(folder: Path, purpose: str) -> None:
    """For a command that may run again in its own folder, and in no other that is in use."""
    marker = folder / f".covertlink-{purpose}"
    if folder.exists() and not folder.is_dir():
        require_empty(folder)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if (names := {path.name for path in folder.iterdir()}) and marker.name not in names:
        require_empty(folder)
    marker.touch()


def described(folder: Path, files: int) -> str:
    """For a card, which gets shared."""
    return f"{portable(folder)}: {files} files"


def portable(path: Path) -> str:
    """A relative path as given; of an absolute one, only the last two parts."""
    return Path(*path.parts[1:][-2:]).as_posix() if path.is_absolute() else path.as_posix()


def find_media(folder: Path, suffixes: frozenset[str] = VIDEO_SUFFIXES) -> list[Path]:
    """The files below `folder` with one of the suffixes, in a fixed order."""
    if found := sorted(among(folder.rglob("*"), suffixes)):
        return found
    raise InputError(f"{folder} holds no files ending in {', '.join(sorted(suffixes))}.")


def among(paths: Iterable[Path], suffixes: frozenset[str]) -> list[Path]:
    return [p for p in paths if p.suffix.lower() in suffixes and p.name[0] != "." and p.is_file()]
