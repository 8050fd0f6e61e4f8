"""Shares a stream of work between threads, and keeps its order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle
from typing import TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")


def in_turns(workers: Sequence[Callable[[Item], Done]], items: Iterable[Item]) -> Iterator[Done]:
    """Like `map`. Each worker has one item at a time, and they read that far ahead."""
    with ThreadPoolExecutor(len(workers)) as pool:
        pending = deque[Future[Done]]()
        for work, item in zip(cycle(workers), items):
            finished = [pending.popleft().result()] if len(pending) == len(workers) else []
            pending.append(pool.submit(work, item))
            yield from finished
        yield from (future.result() for future in pending)
