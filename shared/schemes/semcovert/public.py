"""SemCovert's regular receiver."""

import torch

from covertlink.shared.codecs.arrays import decode_chunk, rescaled
from covertlink.shared.link.signal import Received
from covertlink.shared.media.reading import Frames
from covertlink.shared.schemes import roles
from covertlink.shared.schemes.semcovert.codec import ScreenedCodec, load_codec
from covertlink.shared.weights.store import Weights


class PublicReceiver(roles.PublicReceiver):
    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        ScreenedCodec.load(weights)

    @torch.inference_mode()
    def decode(self, received: Received) -> Frames:
        codec = load_codec(self.weights, received.header.codec)
        latent, noise_variance = rescaled(codec, received)
        return decode_chunk(codec, latent, codec.screened(latent, noise_variance))
