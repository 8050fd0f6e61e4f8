"""The keyed link's public receiver, to which the dither is more noise."""

from functools import cache

from covertlink.shared.codecs.registry import CODECS
from covertlink.shared.link.dither import Dither
from covertlink.shared.link.equalizer import zero_forced
from covertlink.shared.link.signal import Received
from covertlink.shared.media.reading import Frames
from covertlink.shared.schemes import roles
from covertlink.shared.weights.store import Weights


class PublicReceiver(roles.PublicReceiver):
    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self.codec = cache(lambda name: CODECS[name](weights))
        for name in CODECS.built_in:
            self.codec(name)

    def decode(self, received: Received) -> Frames:
        header = received.header
        signal, variance = zero_forced(received.signal, received.noise_variance, received.gains)
        if header.design_snr_db is not None:
            dither = Dither.of(header)
            variance[dither.symbols - dither.tail :] += dither.variance
            signal, variance = signal / dither.gain, variance / dither.gain**2
        return self.codec(header.codec).decode(header, signal, variance)
