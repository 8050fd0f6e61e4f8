"""Records into a unit-power latent, and back out of a noisy signal. It works for any codec."""

import numpy as np

from covertlink.shared.errors import InputError
from covertlink.shared.link.dither import Dither
from covertlink.shared.link.ldpc import Code, code_for
from covertlink.shared.link.signal import Symbols
from covertlink.shared.schemes.keyed import modulo
from covertlink.shared.schemes.keyed.cipher import ChunkCipher
from covertlink.shared.schemes.keyed.layout import Layout
from covertlink.shared.schemes.roles import Cargo


def modulate(latent: Symbols, records: Cargo, dither: Dither, cipher: ChunkCipher) -> Symbols:
    """x = k·z + e. Codewords are interleaved: the tail's symbol j belongs to block j mod blocks."""
    layout, head = Layout(dither), dither.symbols - dither.tail
    s = np.zeros(dither.tail, np.uint32)
    if records:
        if len(records) > layout.blocks or any(
            record.shape != (layout.record_bytes,) or record.dtype != np.uint8 for record in records
        ):
            raise InputError(
                f"A chunk takes {layout.blocks} records of {layout.record_bytes} bytes."
            )
        sealed = [cipher.seal(block, record.tobytes()) for block, record in enumerate(records)]
        bits = np.unpackbits(np.frombuffer(b"".join(sealed), np.uint8)).reshape(len(sealed), -1)
        coded = _code(layout).encode(bits).reshape(len(sealed), -1, 2)
        slots = s[: layout.blocks * layout.block_bits].reshape(-1, layout.blocks)
        slots[:, : len(sealed)] = modulo.gray_levels(coded).T
    signal = dither.gain * latent.astype(np.float64)
    signal[head:] += modulo.dither(signal[head:], s, cipher.keystream(dither.tail), dither.step)
    return signal.astype(np.float32)


def demodulate(signal: Symbols, variance: Symbols, dither: Dither, cipher: ChunkCipher) -> Cargo:
    """The records that decode and prove authentic. `variance` is that of each symbol's noise."""
    layout = Layout(dither)
    if not layout.data_bytes:
        return []
    used = layout.blocks * layout.block_bits
    tail, noise = (part[dither.symbols - dither.tail :][:used] for part in (signal, variance))
    likelihoods = modulo.bit_likelihoods(tail, cipher.keystream(used), dither.step, noise)
    by_block = likelihoods.reshape(-1, layout.blocks, 2).swapaxes(0, 1).reshape(layout.blocks, -1)
    messages = np.packbits(_code(layout).decode(by_block), 1)
    opened = (cipher.open(block, message.tobytes()) for block, message in enumerate(messages))
    return [np.frombuffer(record, np.uint8) for record in opened if record is not None]


def _code(layout: Layout) -> Code:
    return code_for(layout.block_bits, 2 * layout.block_bits)
