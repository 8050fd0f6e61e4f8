"""SemCovert's regular receiver."""

import torch

from covertlink.shared.codecs.arrays import decode_chunk, rescaled
from covertlink.shared.link.signal import Received
from covertlink.shared.media.reading import Frames
from covertlink.shared.schemes.semcovert.codec import ScreenedCodec
from covertlink.shared.weights.store import Weights


class PublicReceiver:
    def __init__(self, weights: Weights) -> None:
        self.codec = ScreenedCodec.load(weights)

    @torch.inference_mode()
    def decode(self, received: Received) -> Frames:
        latent, noise_variance = rescaled(self.codec, received)
        return decode_chunk(self.codec, latent, self.codec.screened(latent, noise_variance))
