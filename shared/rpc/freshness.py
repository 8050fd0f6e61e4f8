"""For a live link, where a late chunk is worth less than the next one."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def newest(items: Iterable[Item], keep: int = 2) -> Iterator[Item]:
    """Reads ahead in a thread, and skips the oldest items when more than `keep` are waiting."""
    waiting, changed = deque[Item](maxlen=keep), threading.Condition()
    endings: list[Exception | None] = []

    def read() -> None:
        ending = None
        try:
            for item in items:
                with changed:
                    waiting.append(item)
                    changed.notify()
        except Exception as error:
            ending = error
        with changed:
            endings.append(ending)
            changed.notify()

    threading.Thread(target=read, daemon=True).start()
    while True:
        with changed:
            changed.wait_for(lambda: waiting or endings)
            if not waiting:
                break
            item = waiting.popleft()
        yield item
    if endings[0]:
        raise endings[0]
