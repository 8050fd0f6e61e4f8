"""The `adaptive` codec's side information on the air: its size, then itself, deflated and coded."""

import zlib
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import torch

from covertlink.shared.codecs.adaptive.bank import LENGTHS, Plan
from covertlink.shared.codecs.adaptive.steadying import Shifts, no_shifts
from covertlink.shared.link.pam import CodedPam
from covertlink.shared.link.signal import Symbols

SIZE_BITS, REPEATS = 6, 4
SIZE_SYMBOLS = SIZE_BITS * REPEATS
POWER = 1.5
"""Of a coded symbol. It gets them through down to about 13 dB."""
BITS_PER_SYMBOL = 4
"""At code rate ½."""
RAW_DEFLATE = -15


class Side(NamedTuple):
    plan: Plan
    shifts: Shifts

    @classmethod
    def empty(cls, blocks: int) -> "Side":
        """It sends no detail, and stands in for side information that was lost."""
        zeros = torch.zeros(1, blocks, dtype=torch.long)
        return cls(Plan(zeros, zeros, zeros[:, 0]), no_shifts())


def modulate(side: Side, symbols: int) -> Symbols:
    """In a tiny chunk, where it would take over half the `symbols`, only a size of 0 is sent."""
    data, unit = _deflated(side), _unit(side.plan.level.numel())
    units = -(-len(data) // unit)
    link = CodedPam.carrying(units * unit, BITS_PER_SYMBOL)
    if SIZE_SYMBOLS + link.symbols > symbols // 2:
        return _size_symbols(0)
    return np.concatenate([_size_symbols(units), link.modulate(data) * POWER**0.5])


def demodulate(signal: Symbols, variance: Symbols, blocks: int) -> tuple[Side, int]:
    """From symbols that start with it: the side information, and how many of them it took."""
    votes = signal[:SIZE_SYMBOLS] / (variance[:SIZE_SYMBOLS] + 1e-9)
    units = int((votes.reshape(REPEATS, -1).sum(0) < 0) @ (1 << np.arange(SIZE_BITS)))
    if units:
        link = CodedPam.carrying(units * _unit(blocks), BITS_PER_SYMBOL)
        if (end := SIZE_SYMBOLS + link.symbols) <= len(signal) // 2:
            coded = slice(SIZE_SYMBOLS, end)
            data = link.demodulate(signal[coded] / POWER**0.5, variance[coded] / POWER)
            with suppress(zlib.error, ValueError):  # It is cut short, or was never a plan.
                return _inflated(data, blocks), end
    return Side.empty(blocks), SIZE_SYMBOLS


def _size_symbols(units: int) -> Symbols:
    bits = units >> np.arange(SIZE_BITS) & 1
    return np.tile(1 - 2 * bits, REPEATS).astype(np.float32)


def _unit(blocks: int) -> int:
    """Sizes go up in this many bytes, half a bit a block, so that a few LDPC codes serve."""
    return max(4, blocks // 16)


def _deflated(side: Side) -> bytes:
    """Price and shifts; the steps between levels; and the bases of the blocks that have detail."""
    basis, level, price_step = (part.cpu().numpy().ravel().astype(np.uint8) for part in side.plan)
    steps = np.diff(level, prepend=np.uint8(0)) % len(LENGTHS)
    packer = zlib.compressobj(wbits=RAW_DEFLATE, strategy=zlib.Z_RLE)
    parts = price_step, side.shifts.astype("<i2"), steps
    head = packer.compress(b"".join(part.tobytes() for part in parts))
    # A new block gives the bases a Huffman code of their own.
    head += packer.flush(zlib.Z_BLOCK)
    return head + packer.compress(basis[level > 0].tobytes()) + packer.flush()


def _inflated(data: bytes, blocks: int) -> Side:
    ends = np.cumsum([1, no_shifts().nbytes, blocks])
    inflated = zlib.decompressobj(RAW_DEFLATE).decompress(data, ends[-1] + blocks)
    price_step, shifts, steps, bases = np.split(np.frombuffer(inflated, np.uint8), ends)
    level = steps.cumsum(dtype=np.int64).reshape(blocks) % len(LENGTHS)
    basis = np.zeros_like(level)
    basis[level > 0] = bases
    plan = Plan(*map(torch.from_numpy, (basis[None], level[None], price_step.astype(np.int64))))
    return Side(plan, shifts.view("<i2").reshape(-1, 2))
