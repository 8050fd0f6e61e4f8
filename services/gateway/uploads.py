"""Uploaded files, kept under names of the gateway's choosing."""

import resource
import shutil
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeGuard

from fastapi import Form, Request, Response, UploadFile
from fastapi.routing import APIRoute
from starlette.formparsers import MultiPartParser

from covertlink.shared.media.reading import Video, open_video

Multipart = Form(media_type="multipart/form-data")
MOST_OPEN_FILES = 100_000
SPARE_FILES = 200
"""For the gateway's own sockets and files."""


def make_room_for_files() -> None:
    """Uploads wait in open files. Starlette would keep up to 1 MB of each in memory."""
    MultiPartParser.spool_max_size = 16 << 10
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (min(hard, MOST_OPEN_FILES), 10_240):  # macOS may allow less than it states.
        with suppress(ValueError, OSError):
            return resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


class ManyFilesRoute(APIRoute):
    """Reads the form before FastAPI does, which would stop at 1,000 files."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def read_and_handle(request: Request) -> Response:
            most = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0], MOST_OPEN_FILES)
            async with request.form(max_files=most - SPARE_FILES):
                return await handle(request)

        return read_and_handle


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
