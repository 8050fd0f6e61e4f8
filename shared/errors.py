"""The errors whose message is meant for the user."""

import errno
import sqlite3
from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any


class InputError(ValueError):
    """Input that cannot work. The message names the cause and the mend."""


def is_out_of_space(fault: BaseException | None) -> bool:
    if isinstance(fault, sqlite3.OperationalError):
        return fault.sqlite_errorcode in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)
    return getattr(fault, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def extra(module: str, name: str) -> Any:
    """Imports a module that only one of the project's extras installs."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f"This needs {module}: run `pip install '.[{name}]'`.") from None


def explained(errors: Iterable[Mapping[str, Any]]) -> str:
    """pydantic's validation errors, a sentence each, without the values, which may be secret."""
    sentences = []
    for error in errors:
        field = next((p for p in error["loc"] if p not in ("body", "query", "path")), None)
        text = error["msg"].removeprefix("Value error, ").rstrip(".")
        if error["type"] == "extra_forbidden":
            text = "There is no such field: check its spelling"
        sentences.append(f"{field}: {text}." if field else f"{text}.")
    return " ".join(sentences)
