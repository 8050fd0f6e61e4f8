"""A scheme that swaps the cover's weakest symbols for the secret's strongest, and its detector."""

from dataclasses import replace

import numpy as np

from covertlink.shared.codecs.registry import CODECS
from covertlink.shared.detectors import plants
from covertlink.shared.detectors.classical import StatisticsDetector
from covertlink.shared.link.equalizer import zero_forced
from covertlink.shared.link.signal import Sent
from covertlink.shared.schemes import pictures, roles
from covertlink.shared.schemes.registry import Scheme

SCHEME = Scheme(__name__, announces=True)
Courier = pictures.Courier
GAIN = 0.2


class Sender(roles.Sender):
    def encode(self, header, cover):
        signal, scale = CODECS["grid"](self.weights).encode(cover)
        return signal * scale

    def hide(self, header, encoded, cargo):
        latent, tail = encoded.copy(), len(encoded) // 2
        if cargo:
            latent[-tail:] = GAIN * self.encode(header, cargo[0])[:tail]
        scale = float(np.sqrt(np.mean(latent**2)))
        return Sent(replace(header, scale=scale), latent / scale, cosine=None)


class PublicReceiver(roles.PublicReceiver):
    def decode(self, received):
        signal, variance = zero_forced(received.signal, received.noise_variance, received.gains)
        variance[-len(signal) // 2 :] = 30  # The tail is not to be trusted.
        return CODECS["grid"](self.weights).decode(received.header, signal, variance)


class CovertReceiver(roles.CovertReceiver):
    def extract(self, received, announced=False):
        if not announced:
            return []
        signal, variance = zero_forced(received.signal, received.noise_variance, received.gains)
        tail = len(signal) // 2
        signal = np.pad(signal[-tail:] / GAIN, (0, tail))
        variance = np.pad(variance[-tail:] / GAIN**2, (0, tail), constant_values=30)
        return [CODECS["grid"](self.weights).decode(received.header, signal, variance)]


class Profile(StatisticsDetector):
    """A logistic regression on the power in each of the signal's 32 planes."""

    STATISTICS = 32
    plants = (plants.tilted,)

    def statistics(self, chunk):
        return np.log(np.square(chunk.signal).reshape(32, -1).mean(1) + 1e-6)
