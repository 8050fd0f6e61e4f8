"""The chunks that are under way, until all who will report on them have done so."""

import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from covertlink.services.gateway.live.feeds import Parcel
from covertlink.services.live_views import Stage
from covertlink.shared.experiments.settings import Settings
from covertlink.shared.media.chunking import Frames
from covertlink.shared.rpc.parts import Arrays

MAX_DELAY_S = 4.0


@dataclass
class Entry:
    chunk: int
    captured: float
    """On the monotonic clock."""
    settings: Settings
    covert: bool
    cover: Frames | None = None
    """None if the gateway dropped it, or has given it up."""
    parcel: Parcel | None = None
    hidden: bool = False
    sent: bool = False
    overdue: bool = False
    bob: Arrays | None = None
    willie: Arrays | None = None
    scores: list[float] = field(default_factory=list)

    @property
    def dropped(self) -> list[Stage]:
        if not self.sent:
            return ["gateway" if self.cover is None and not self.overdue else "alice"]
        got: dict[Stage, Arrays | None] = {"bob": self.bob, "willie": self.willie}
        return [stage for stage, arrays in got.items() if arrays is None]


class Ledger:
    """Each service reports in order, so a later report shows that it skipped a chunk."""

    def __init__(self, period_s: float) -> None:
        self._patience_s = period_s + MAX_DELAY_S
        self._entries, self._changed = deque[Entry](), threading.Condition()
        self._reached = dict.fromkeys(("alice", "bob", "willie"), -1)
        self._closed = False

    def add(self, entry: Entry) -> None:
        with self._changed:
            self._entries.append(entry)
            for old in self._entries:
                if entry.captured - old.captured > self._patience_s:  # It is given up.
                    old.cover = old.parcel = old.bob = old.willie = None
                    old.overdue = True
            self._changed.notify()

    def report(self, role: str, chunk: int, **fields: object) -> None:
        with self._changed:
            self._reached[role] = chunk
            for entry in self._entries:
                if entry.chunk == chunk and not entry.overdue:
                    vars(entry).update(fields)
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def __iter__(self) -> Iterator[Entry]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self._first_is_settled())
                if self._closed:
                    return self._entries.clear()
                entry = self._entries.popleft()
            yield entry

    def _first_is_settled(self) -> bool:
        if not self._entries:
            return False
        entry = self._entries[0]
        if entry.cover is None:
            return True
        roles = self._reached if entry.sent else ["alice"]
        return all(self._reached[role] >= entry.chunk for role in roles)
