"""Those who watch a session. One who is slow loses events, and holds up nobody."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field

from covertlink.services.live_views import ChunkEvent

BACKLOG, BACKLOG_WITH_PICTURES = 100, 3
MAX_VIEWERS = 64


@dataclass(eq=False)
class _Viewer:
    pictures: bool
    waiting: deque[ChunkEvent]
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)
    news: asyncio.Event = field(default_factory=asyncio.Event)

    def wake(self) -> None:
        with suppress(RuntimeError):  # The server has stopped.
            self.loop.call_soon_threadsafe(self.news.set)


class Audience:
    def __init__(self) -> None:
        self.viewers: list[_Viewer] = []
        self.attended = time.monotonic()
        """When someone last showed an interest."""
        self._over = False

    @property
    def wants_pictures(self) -> bool:
        return any(viewer.pictures for viewer in [*self.viewers])

    def attend(self) -> None:
        self.attended = time.monotonic()

    def tell(self, event: ChunkEvent) -> None:
        bare = event.model_copy(update={"pictures": None})
        for viewer in [*self.viewers]:
            viewer.waiting.append(event if viewer.pictures else bare)
            viewer.wake()

    def dismiss(self) -> None:
        self._over = True
        for viewer in [*self.viewers]:
            viewer.wake()

    async def watch(self, pictures: bool) -> AsyncIterator[ChunkEvent]:
        viewer = _Viewer(pictures, deque(maxlen=BACKLOG_WITH_PICTURES if pictures else BACKLOG))
        self.viewers.append(viewer)
        try:
            while not self._over:
                await viewer.news.wait()
                viewer.news.clear()
                while viewer.waiting:
                    self.attend()
                    yield viewer.waiting.popleft()
        finally:
            self.viewers.remove(viewer)
