"""Bob's side of the keyed scheme. It needs the key, and no model."""

from covertlink.shared.errors import InputError
from covertlink.shared.link.dither import Dither
from covertlink.shared.link.signal import Received
from covertlink.shared.schemes.keyed.cipher import ChunkCipher
from covertlink.shared.schemes.keyed.modem import demodulate
from covertlink.shared.schemes.keys import Key
from covertlink.shared.schemes.roles import Cargo
from covertlink.shared.weights.store import Weights


class CovertReceiver:
    def __init__(self, weights: Weights, key: Key | None) -> None:
        if key is None:
            raise InputError("The keyed scheme needs a key id.")
        self.key = key

    def extract(self, received: Received, announced: bool = False) -> Cargo:
        header = received.header
        if header.design_snr_db is None:
            return []
        cipher = ChunkCipher(self.key, header)
        return demodulate(received.signal, received.noise_variance, Dither.of(header), cipher)
