"""The speed of Willie's training and of LDPC decoding, on an otherwise idle machine: parts.py."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from common import write
from sionna.phy.fec.ldpc import LDPC5GDecoder, LDPC5GEncoder

from covertlink.services.client import Client
from covertlink.services.stack import Stack
from covertlink.shared.experiments.reproduce.latency import seconds
from covertlink.shared.link.ldpc import code_for
from covertlink.shared.schemes.keyed import modulo
from covertlink.shared.schemes.registry import SCHEMES


def decoders():
    """Four codewords of 7,200 bits at a time, at the design SNR."""
    rng, code = np.random.default_rng(0), code_for(7200, 14_400)
    reference = LDPC5GDecoder(LDPC5GEncoder(7200, 14_400, device="cpu"), num_iter=20, device="cpu")
    messages = rng.integers(2, size=(4, 7200), dtype=np.uint8)
    s = modulo.gray_levels(code.encode(messages).reshape(4, -1, 2))
    noisy = (s / 2**32 + rng.normal(0, 0.1, s.shape)).astype(np.float32)
    ratios = modulo.bit_likelihoods(noisy, 0 * s, 1.0, 0.01).reshape(4, -1)
    ways = {
        "CovertLink": partial(code.decode, ratios),
        "Sionna": partial(reference, -torch.from_numpy(ratios)),
    }
    for name, decode in ways.items():
        yield {"what": "ldpc", "decoder": name, "kbit_per_s": 28.8 / seconds(decode)}


def rows(scratch):
    with Stack(scratch) as stack:
        for scheme in SCHEMES.built_in:
            taken = seconds(partial(Client(stack.url).train_detector, scheme=scheme, seed=0))
            yield {"what": "training", "scheme": scheme, "seconds": taken}
    torch.set_num_threads(1)  # As in a service on two cores.
    yield from decoders()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write("parts", list(rows(Path(folder))))
