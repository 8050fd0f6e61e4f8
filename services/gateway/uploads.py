"""Uploaded files, kept under names of the gateway's choosing."""

import shutil
from pathlib import Path

from fastapi import UploadFile

from covertlink.shared.media.reading import Video, open_video


def keep(upload: UploadFile | None, path: Path) -> Path | None:
    """A form's file field that was left blank arrives with no name and no bytes."""
    if upload is None or not (upload.filename or upload.size):
        return None
    with path.open("wb") as file:
        shutil.copyfileobj(upload.file, file)
    return path


def keep_video(upload: UploadFile, path: Path, role: str) -> Video:
    if not keep(upload, path):
        path.touch()
    return open_video(path, f"The {role} ({upload.filename})" if upload.filename else f"The {role}")
