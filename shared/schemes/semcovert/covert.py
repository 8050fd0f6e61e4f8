"""SemCovert's authorized receiver. It has no key: anyone with these weights is Bob."""

import torch

from covertlink.shared.codecs.arrays import decode_chunk, rescaled
from covertlink.shared.link.signal import Received
from covertlink.shared.schemes.keys import Key
from covertlink.shared.schemes.roles import Cargo
from covertlink.shared.schemes.semcovert.codec import ScreenedCodec
from covertlink.shared.schemes.semcovert.networks import CovertNetworks
from covertlink.shared.weights.store import Weights


class CovertReceiver:
    def __init__(self, weights: Weights, key: Key | None = None) -> None:
        self.codec = ScreenedCodec.load(weights)
        self.extractor = CovertNetworks.load(weights).extractor

    @torch.inference_mode()
    def extract(self, received: Received, announced: bool = False) -> Cargo:
        found = self.extractor(*rescaled(self.codec, received))
        if found.presence <= 0:
            return []
        return [decode_chunk(self.codec, found.latent, found.noise_variance)]
