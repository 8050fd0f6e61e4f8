"""When Willie gets a transmission that waited in the queue.

It starts as the one before it ends, which he sees. Given to him as soon as Alice and Bob had
finished, it would tell him how long they took, and a secret takes them longer.
"""

import math
import time
from collections import deque
from collections.abc import Callable
from statistics import median

from covertlink.shared.link.geometry import Geometry

SLOT = 8
"""In units of Willie's own time on such a cover. A secret as large as its cover takes about 4."""


class Slots:
    """Their length follows from the cover and from Willie's own speed, so it tells him nothing."""

    def __init__(self) -> None:
        self._seconds_per_symbol, self._ended = deque[float](maxlen=5), 0.0

    def wait(self, cover: Geometry, check: Callable[[], None]) -> None:
        """Until a whole number of slots have passed since he was last busy. `check` may raise."""
        if self._seconds_per_symbol:
            slot_s = SLOT * median(self._seconds_per_symbol) * _work(cover)
            due = self._ended + slot_s * math.ceil((time.monotonic() - self._ended) / slot_s)
            while (left := due - time.monotonic()) > 0:
                check()
                time.sleep(min(left, 0.1))

    def note(self, cover: Geometry, started: float) -> None:
        """He has just finished with this cover."""
        self._ended = time.monotonic()
        self._seconds_per_symbol.append((self._ended - started) / _work(cover))


def _work(cover: Geometry) -> int:
    """Its symbols, and as many more as the fixed costs of a job and of each chunk are worth."""
    return 40_000 + cover.chunks * (8000 + cover.symbols)
