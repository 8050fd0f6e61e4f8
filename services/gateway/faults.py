"""Faults, in words for the user."""

import logging

from covertlink.shared.errors import InputError, is_out_of_space
from covertlink.shared.rpc.calls import PeerError

NO_SPACE = "The gateway's disk is full: delete some transmissions, or free other space."


def described(fault: Exception, log: logging.Logger) -> str:
    """It is also logged, with a traceback if it is a surprise."""
    expected = isinstance(fault, InputError | PeerError)
    if is_out_of_space(fault):
        text, expected = NO_SPACE, True
    else:
        text = str(fault) if expected else f"{type(fault).__name__}: {fault}"
    log.warning("%s", text, exc_info=None if expected else fault)
    return text
