"""Sionna's 5G LDPC code, with a decoder that is fast enough for real time on a CPU."""

from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from sionna.phy.fec.ldpc import LDPC5GEncoder

MAX_ITERATIONS = 50
PATIENCE = 10
"""Iterations without fewer failed checks, after which a codeword is given up."""
_CERTAIN = 30.0
_ALMOST_ONE = 1 - 1e-6


class Code:
    """`bits` message bits to `coded` bits."""

    def __init__(self, bits: int, coded: int) -> None:
        self.encoder = LDPC5GEncoder(bits, coded, device="cpu", check_input=False)
        self.bits, lifting = bits, self.encoder.z
        # TS 38.212 sends neither the first 2Z message bits nor the zeros that fill the message up.
        self._filler = slice(bits, self.encoder.k_ldpc)
        unfilled = np.delete(np.arange(self.encoder.n_ldpc), self._filler)
        self._sent = unfilled[2 * lifting :][:coded]
        # A layer is Z checks that share no bit. One that checks an unsent parity bit tells nothing.
        checks = self.encoder.pcm
        layers = (checks[row : row + lifting] for row in range(0, checks.shape[0], lifting))
        edges = (
            layer.indices.reshape(lifting, -1).T.astype(np.intp, order="C") for layer in layers
        )
        self._layers = [edge for edge in edges if edge.max(0).min() <= self._sent[-1]]

    def encode(self, messages: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """(blocks, bits) to (blocks, coded)."""
        coded: torch.Tensor = self.encoder(torch.from_numpy(messages).float())
        return coded.byte().numpy()

    def decode(self, likelihoods: NDArray[np.float32]) -> NDArray[np.uint8]:
        """(blocks, coded) log P(0)/P(1) to the likeliest (blocks, bits) messages.

        Layered sum-product. A codeword leaves the batch when its checks hold or stop improving.
        """
        # Beliefs are half log-ratios, as tanh takes them, with the blocks on the last axis.
        belief = np.zeros((self.encoder.n_ldpc, len(likelihoods)), np.float32)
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
                np.arctanh(others.clip(-_ALMOST_ONE, _ALMOST_ONE, out=others), out=reply)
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
