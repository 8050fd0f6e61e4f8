"""A digital link: bytes, each codeword with a CRC, in LDPC-coded Gray PAM of unit mean power.

Two PAM symbols make one square QAM symbol.
"""

import hashlib
import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from covertlink.shared.link.ldpc import code_for
from covertlink.shared.link.signal import Symbols

CRC_BYTES = 4
MAX_MESSAGE_BYTES = 1056
"""The longest message of a 5G LDPC code. Below rate ⅓ it is `LOW_RATE_BYTES`."""
LOW_RATE_BYTES = 476


@dataclass(frozen=True)
class CodedPam:
    codewords: int
    message_bytes: int
    """In each codeword, with its CRC."""
    length: int
    """Of each codeword, in symbols."""
    bits_per_symbol: int

    @classmethod
    def carrying(cls, size: int, bits_per_symbol: int) -> Self:
        """The shortest at rate ½ that holds `size` bytes."""
        codewords = -(-size // (MAX_MESSAGE_BYTES - CRC_BYTES))
        each = -(-size // codewords) + CRC_BYTES
        return cls(codewords, each, -(-16 * each // bits_per_symbol), bits_per_symbol)

    @classmethod
    def filling(cls, symbols: int, bits_per_symbol: int, rate: float) -> Self:
        """The largest at this code rate that fits in `symbols`."""
        size = symbols * bits_per_symbol * rate / 8
        codewords = int(size // (MAX_MESSAGE_BYTES if rate > 0.34 else LOW_RATE_BYTES)) + 1
        return cls(codewords, int(size / codewords), symbols // codewords, bits_per_symbol)

    @property
    def symbols(self) -> int:
        return self.codewords * self.length

    @property
    def capacity(self) -> int:
        return self.codewords * (self.message_bytes - CRC_BYTES)

    def modulate(self, data: bytes) -> Symbols:
        """The codewords are interleaved. Message bits get the best protected bits of a symbol."""
        rows = np.frombuffer(data.ljust(self.capacity, b"\0"), np.uint8).reshape(self.codewords, -1)
        checked = b"".join(row.tobytes() + _crc(row.tobytes()) for row in rows)
        messages = np.frombuffer(checked, np.uint8).reshape(self.codewords, -1) ^ self._scrambler
        code = code_for(8 * self.message_bytes, self.length * self.bits_per_symbol)
        bits = code.encode(np.unpackbits(messages, 1)).reshape(self.codewords, -1, self.length)
        index = np.einsum("cbs,b->sc", np.bitwise_xor.accumulate(bits, 1), self._place_values)
        return np.asarray(self._levels[index.ravel()])

    def demodulate(self, signal: Symbols, variance: Symbols) -> bytes:
        """The data, up to the first codeword that is lost."""
        levels, index = self._levels, np.arange(2**self.bits_per_symbol)
        ones = ((index ^ index >> 1)[:, None] & self._place_values > 0).astype(np.float32)
        # The floor keeps the likelihoods finite where the channel is far better than needed.
        floor = np.square((levels[1] - levels[0]) / 6)
        distance = np.square(signal - levels[:, None]) / (2 * np.maximum(variance, floor))
        density = np.exp(np.maximum(distance.min(0) - distance, -40))
        ratios = np.log((1 - ones).T @ density / (ones.T @ density))
        by_codeword = ratios.reshape(-1, self.codewords).T
        code = code_for(8 * self.message_bytes, self.length * self.bits_per_symbol)
        data = bytearray()
        for message in np.packbits(code.decode(by_codeword), 1) ^ self._scrambler:
            body = message[:-CRC_BYTES].tobytes()
            if message[-CRC_BYTES:].tobytes() != _crc(body):
                break
            data += body
        return bytes(data)

    @property
    def _levels(self) -> Symbols:
        count = 2**self.bits_per_symbol
        return np.asarray(np.arange(1 - count, count, 2) * (3 / (count**2 - 1)) ** 0.5, np.float32)

    @property
    def _place_values(self) -> NDArray[np.int64]:
        return 1 << np.arange(self.bits_per_symbol)[::-1]

    @property
    def _scrambler(self) -> NDArray[np.uint8]:
        """It keeps the power at 1, whatever the data."""
        return np.frombuffer(hashlib.shake_128(b"covertlink").digest(self.message_bytes), np.uint8)


def _crc(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(CRC_BYTES, "little")
