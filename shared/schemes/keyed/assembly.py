"""Puts the records that Bob found back in place."""

import tempfile
from collections.abc import Iterator
from typing import IO

from covertlink.shared.schemes.keyed.layout import Kind, Record

PIECE_BYTES = 1 << 20


class Assembly:
    """Takes records in the order sent. It knows only what they say of themselves."""

    def __init__(self) -> None:
        self.kind: Kind | None = None
        self.total = 0
        self.ranges: list[tuple[int, int]] = []
        """What has arrived, as [start, end)."""
        self.file: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115 - it goes with this object

    def add(self, record: Record) -> None:
        self.kind, self.total = record.kind, record.total
        self.file.seek(record.offset)
        self.file.write(record.data)
        joins = self.ranges and self.ranges[-1][1] == record.offset
        start = self.ranges.pop()[0] if joins else record.offset
        self.ranges.append((start, record.offset + len(record.data)))

    @property
    def missing(self) -> list[tuple[int, int]]:
        edges = [0, *(edge for arrived in self.ranges for edge in arrived), self.total]
        return [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b]

    @property
    def prefix(self) -> int:
        """How many bytes arrived before the first loss."""
        return self.missing[0][0] if self.missing else self.total

    def read(self, start: int, end: int) -> Iterator[bytes]:
        for offset in range(start, end, PIECE_BYTES):
            self.file.seek(offset)
            yield self.file.read(min(PIECE_BYTES, end - offset))
