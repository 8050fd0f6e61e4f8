"""Uploaded files, kept under names of the gateway's choosing."""

import shutil
from pathlib import Path
from typing import TypeGuard

from fastapi import Form, UploadFile

from covertlink.shared.media.reading import Video, open_video

Multipart = Form(media_type="multipart/form-data")


def is_given(upload: UploadFile | None) -> TypeGuard[UploadFile]:
    """A form's file field that was left blank arrives with no name and no bytes."""
    return upload is not None and bool(upload.filename or upload.size)


def keep(upload: UploadFile | None, path: Path) -> Path | None:
    if not is_given(upload):
        return None
    with path.open("wb") as file:
        shutil.copyfileobj(upload.file, file)
    return path


def keep_video(upload: UploadFile, path: Path, role: str) -> Video:
    if not keep(upload, path):
        path.touch()
    return open_video(path, f"The {role} ({upload.filename})" if upload.filename else f"The {role}")
