"""The id of the job or session that a thread works for. It goes into calls and log lines."""

import logging
import re
from contextvars import ContextVar

import grpc

KEY = "covertlink-id"
current_id = ContextVar(KEY, default="-")


def adopt(context: grpc.ServicerContext) -> None:
    given = str(dict(context.invocation_metadata()).get(KEY, ""))
    current_id.set(given if re.fullmatch(r"[\w-]{1,64}", given) else "-")


def stamp(record: logging.LogRecord) -> bool:
    """A logging filter that provides %(id)s."""
    record.id = current_id.get()
    return True
