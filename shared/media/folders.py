"""Folders that users name."""

from pathlib import Path

from covertlink.shared.errors import InputError


def require_empty(folder: Path) -> None:
    """Outputs never overwrite a user's files, nor mix with another run's."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already has something in it: choose a new or empty folder.")


def described(folder: Path, files: int) -> str:
    """For a card, which gets shared."""
    return f"{portable(folder)}: {files} files"


def portable(path: Path) -> str:
    """A relative path as given; of an absolute one, only the last two parts."""
    return Path(*path.parts[1:][-2:]).as_posix() if path.is_absolute() else path.as_posix()
