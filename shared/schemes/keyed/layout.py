"""How a chunk's dithered tail divides into codewords, and what a record holds."""

import struct
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from covertlink.shared.link.dither import Dither

MAX_BLOCK_BITS = 8448
"""The longest message of a 5G LDPC code."""
TAG_BYTES = 16
_FIELDS = struct.Struct("<BII")
MAX_TOTAL_BYTES = 2**32 - 1


class Kind(IntEnum):
    FILE = 1
    VIDEO = 2


@dataclass(frozen=True)
class Layout:
    """Rate ½ at two coded bits a symbol: one message bit for each symbol of the tail."""

    dither: Dither

    @property
    def blocks(self) -> int:
        """Codewords in a chunk. Each holds one record."""
        return max(1, -(-self.dither.tail // MAX_BLOCK_BITS))

    @property
    def block_bits(self) -> int:
        """A codeword's message bits, which is also its number of symbols."""
        return self.dither.tail // self.blocks // 8 * 8

    @property
    def record_bytes(self) -> int:
        """Before encryption."""
        return self.block_bits // 8 - TAG_BYTES

    @property
    def data_bytes(self) -> int:
        """The user's bytes in one record. Zero where the tail is too short for any."""
        return max(0, self.record_bytes - _FIELDS.size)

    @property
    def chunk_bytes(self) -> int:
        return self.blocks * self.data_bytes


@dataclass(frozen=True)
class Record:
    """A piece of the secret that says where it belongs, so that it is useful on its own."""

    kind: Kind
    offset: int
    total: int
    data: bytes

    def packed(self, layout: Layout) -> NDArray[np.uint8]:
        plain = _FIELDS.pack(self.kind, self.offset, self.total) + self.data
        return np.frombuffer(plain.ljust(layout.record_bytes, b"\0"), np.uint8)

    @classmethod
    def unpacked(cls, plain: NDArray[np.uint8]) -> "Record":
        kind, offset, total = _FIELDS.unpack_from(plain.data)
        return cls(Kind(kind), offset, total, plain[_FIELDS.size :][: total - offset].tobytes())
