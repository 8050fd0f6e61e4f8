"""Bob's side of the keyed scheme. It needs the key, and no model."""

from covertlink.shared.link.dither import Dither
from covertlink.shared.link.equalizer import zero_forced
from covertlink.shared.link.signal import Received
from covertlink.shared.schemes import roles
from covertlink.shared.schemes.keyed.cipher import ChunkCipher
from covertlink.shared.schemes.keyed.modem import demodulate
from covertlink.shared.schemes.keys import required


class CovertReceiver(roles.CovertReceiver):
    def extract(self, received: Received, announced: bool = False) -> roles.Cargo:
        header = received.header
        if header.design_snr_db is None:
            return []
        signal, variance = zero_forced(received.signal, received.noise_variance, received.gains)
        cipher = ChunkCipher(required(self.key), header)
        return demodulate(signal, variance, Dither.of(header), cipher)
