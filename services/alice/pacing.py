"""When the chunks of a live link go on the air. Nothing here knows whether they hide anything."""

import math
import time

from covertlink.shared.link.geometry import Geometry

LEAD_S = 0.15
"""From a chunk's last frame to its slot."""
SLOT_S = 0.05
"""A chunk that is not ready by then waits for a whole number of these."""


class Pacer:
    def __init__(self, geometry: Geometry) -> None:
        self.period_s = geometry.chunk_s
        self.start = time.monotonic()

    def is_stale(self, chunk: int) -> bool:
        """Its slot has gone before any work on it."""
        return time.monotonic() > self._slot(chunk)

    def await_slot(self, chunk: int) -> None:
        late = time.monotonic() - self._slot(chunk)
        time.sleep(min(LEAD_S + self.period_s, max(0, math.ceil(late / SLOT_S)) * SLOT_S - late))

    def _slot(self, chunk: int) -> float:
        return self.start + (chunk + 1) * self.period_s + LEAD_S
