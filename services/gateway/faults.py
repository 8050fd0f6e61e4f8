"""Faults, in words for the user."""

import errno
import logging
import sqlite3

from covertlink.shared.errors import InputError
from covertlink.shared.rpc.calls import PeerError

NO_SPACE = "The gateway's disk is full: delete some transmissions, or free other space."


def is_out_of_space(fault: BaseException | None) -> bool:
    if isinstance(fault, sqlite3.OperationalError):
        return fault.sqlite_errorcode in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)
    return getattr(fault, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def described(fault: Exception, log: logging.Logger) -> str:
    """It is also logged, with a traceback if it is a surprise."""
    expected = isinstance(fault, InputError | PeerError)
    if is_out_of_space(fault):
        text, expected = NO_SPACE, True
    else:
        text = str(fault) if expected else f"{type(fault).__name__}: {fault}"
    log.warning("%s", text, exc_info=None if expected else fault)
    return text
