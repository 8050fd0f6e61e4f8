"""One receiver's copy of a link's traffic, on its way from the sender to the listener."""

import tempfile
import threading
from collections import deque
from collections.abc import Iterable, Iterator

from covertlink.shared.rpc.calls import PeerError
from covertlink.shared.rpc.v1.channel_pb2 import Signal

BACKLOG = 4


class Tap:
    """Passes chunks straight on. The sender waits when the listener is a few behind."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._chunks: deque[list[Signal]] = deque()
        self._ended = False
        self._fault: str | None = None

    def put(self, parts: Iterable[Signal]) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._ended or len(self._chunks) < BACKLOG)
            if not self._ended:
                self._chunks.append(list(parts))
                self._changed.notify_all()

    def end(self, fault: str | None = None) -> None:
        """Nothing more will be put. The first call decides whether that was a fault."""
        with self._changed:
            if not self._ended:
                self._ended, self._fault = True, fault
                self._changed.notify_all()

    def __iter__(self) -> Iterator[Signal]:
        while parts := self._next():
            yield from parts

    def _next(self) -> list[Signal]:
        with self._changed:
            self._changed.wait_for(lambda: self._ended or self._chunks)
            if self._fault:
                raise PeerError(self._fault)
            self._changed.notify_all()
            return self._chunks.popleft() if self._chunks else []


class LiveTap(Tap):
    """Never holds the sender up: a listener who is behind loses the oldest chunk."""

    def put(self, parts: Iterable[Signal]) -> None:
        with self._changed:
            if len(self._chunks) == BACKLOG:
                self._chunks.popleft()
            super().put(parts)


class HeldTap(Tap):
    """Keeps everything on disk until the sender has finished, which erases the sender's timing."""

    def __init__(self) -> None:
        super().__init__()
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 - it goes with this object
        self._sizes: list[int] = []

    def put(self, parts: Iterable[Signal]) -> None:
        self._sizes += [self._spool.write(part.SerializeToString()) for part in parts]
        self._spool.flush()  # So that it is the sender who hears of a full disk.

    def __iter__(self) -> Iterator[Signal]:
        self._next()
        with self._spool as spool:
            spool.seek(0)
            for size in self._sizes:
                yield Signal.FromString(spool.read(size))
