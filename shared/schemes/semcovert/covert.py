"""SemCovert's authorized receiver. It has no key: anyone with these weights is Bob."""

import torch

from covertlink.shared.codecs.arrays import decode_chunk, rescaled
from covertlink.shared.link.signal import Received
from covertlink.shared.link.snr import snr_db_of
from covertlink.shared.schemes import roles
from covertlink.shared.schemes.semcovert.codec import load_codec
from covertlink.shared.schemes.semcovert.networks import CovertNetworks
from covertlink.shared.schemes.semcovert.presence import hides_something


class CovertReceiver(roles.CovertReceiver):
    @torch.inference_mode()
    def extract(self, received: Received, announced: bool = False) -> roles.Cargo:
        codec = load_codec(self.weights, received.header.codec)
        extractor = CovertNetworks.load(self.weights, received.header.codec).extractor
        found = extractor(*rescaled(codec, received))
        if not hides_something(found.logits[0], snr_db_of(received.noise_variance)):
            return []
        return [decode_chunk(codec, found.latent, found.noise_variance)]
