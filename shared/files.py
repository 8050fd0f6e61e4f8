"""Files that are never seen half-written."""

import uuid
from collections.abc import Iterable
from pathlib import Path


def write_whole(path: Path, data: bytes | Iterable[bytes], mode: int = 0o666) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.touch(mode)
        with partial.open("wb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
