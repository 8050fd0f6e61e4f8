"""The 5G LDPC code of 3GPP TS 38.212, fast enough on a CPU to change its size with every chunk.

`base_graphs.json` holds the standard's tables 5.3.2-2 and 5.3.2-3: for each row, its columns, each
with a shift for the eight sets of lifting sizes.
"""

import json
from functools import lru_cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

MAX_ITERATIONS = 50
PATIENCE = 10
"""Iterations without fewer failed checks, after which a codeword is given up."""
_CERTAIN = 30.0
_ALMOST_ONE = 1 - 1e-6
_GRAPHS = json.loads(files(__package__).joinpath("base_graphs.json").read_bytes())
_LIFTINGS = sorted(
    (odd << shift, index)
    for index, odd in enumerate((2, 3, 5, 7, 9, 11, 13, 15))
    for shift in range(8)
    if odd << shift <= 384
)
_CORE_ROWS = 4


class Code:
    """`bits` message bits to `coded` bits."""

    def __init__(self, bits: int, coded: int) -> None:
        small = bits <= 292 or (bits <= 3824 and bits <= 0.67 * coded) or 4 * bits <= coded
        graph, columns = (_GRAPHS[1], 10) if small else (_GRAPHS[0], 22)
        used = 6 + 2 * (bits > 192) + (bits > 560) + (bits > 640) if small else columns
        lifting, family = next(pair for pair in _LIFTINGS if used * pair[0] >= bits)
        self.bits, self._length = bits, (columns + len(graph)) * lifting
        # Neither the first 2Z message bits nor the zeros that fill the message up are sent.
        self._filler = slice(bits, columns * lifting)
        self._sent = np.delete(np.arange(self._length), self._filler)[2 * lifting :][:coded]
        if len(self._sent) < coded:
            raise ValueError(f"No 5G LDPC code makes {coded} bits of {bits}.")
        # A layer is Z checks that share no bit, as (edges, Z) indices of bits.
        layers = [
            row[:, :1] * lifting + (row[:, 1 + family, None] + np.arange(lifting)) % lifting
            for row in map(np.array, graph)
        ]
        # Past the core, each layer adds a parity column, and tells nothing if that is not sent.
        self._layers = layers[: max(_CORE_ROWS, self._sent[-1] // lifting + 1 - columns)]
        # In the sum of the core's layers, all parity bits cancel but one edge's.
        core = np.concatenate(layers[:_CORE_ROWS])
        edges, counts = np.unique(core[core[:, 0] >= self._filler.stop], axis=0, return_counts=True)
        self._core, self._first_parity = core, edges[counts == 1][0]

    def encode(self, messages: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """(blocks, bits) to (blocks, coded). After the first parity, each layer gives its last."""
        word = np.zeros((self._length, len(messages)), np.uint8)
        word[: self.bits] = messages.T
        word[self._first_parity] = np.bitwise_xor.reduce(word.take(self._core, 0))
        for edge in self._layers:
            word[edge[-1]] ^= np.bitwise_xor.reduce(word.take(edge, 0))
        return np.ascontiguousarray(word[self._sent].T)

    def decode(self, likelihoods: NDArray[np.float32]) -> NDArray[np.uint8]:
        """(blocks, coded) log P(0)/P(1) to the likeliest (blocks, bits) messages.

        Layered sum-product. A codeword leaves the batch when its checks hold or stop improving.
        """
        # Beliefs are half log-ratios, as tanh takes them, with the blocks on the last axis.
        belief = np.zeros((self._length, len(likelihoods)), np.float32)
        belief[self._sent], belief[self._filler] = likelihoods.T / 2, _CERTAIN
        replies = [np.zeros((*edge.shape, len(likelihoods)), np.float32) for edge in self._layers]
        messages = np.zeros((len(likelihoods), self.bits), np.uint8)
        active = np.arange(len(likelihoods))
        fewest, idle = np.full(len(active), np.inf), np.zeros(len(active), int)
        for iteration in range(1, MAX_ITERATIONS + 1):
            for edge, reply in zip(self._layers, replies, strict=True):
                question = belief.take(edge, 0) - reply
                lean = np.tanh(question)
                lean += np.copysign(np.float32(1e-12), lean)
                others = np.divide(lean.prod(0), lean, out=lean)
                others.clip(-_ALMOST_ONE, _ALMOST_ONE, out=others)
                # NumPy's arctanh is much slower than this, on processors without AVX-512.
                np.multiply(np.log((1 + others) / (1 - others)), 0.5, out=reply)
                belief[edge] = question + reply
            ones = belief < 0
            parities = [np.logical_xor.reduce(ones.take(edge, 0)) for edge in self._layers]
            failed = np.concatenate(parities).sum(0)
            idle, fewest = np.where(failed < fewest, 0, idle + 1), np.minimum(fewest, failed)
            done = (failed == 0) | (idle >= PATIENCE) | (iteration == MAX_ITERATIONS)
            if done.any():
                messages[active[done]] = ones[: self.bits, done].T
                if done.all():
                    break
                active, fewest, idle = active[~done], fewest[~done], idle[~done]
                belief, *replies = (array.compress(~done, -1) for array in (belief, *replies))
        return messages


@lru_cache(maxsize=16)
def code_for(bits: int, coded: int) -> Code:
    return Code(bits, coded)
