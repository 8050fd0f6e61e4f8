"""Alice's side of SemCovert."""

from dataclasses import replace

import torch
from torch import Tensor

from covertlink.shared.codecs.arrays import encode_chunk, on_air
from covertlink.shared.errors import InputError
from covertlink.shared.link.signal import Header, Sent
from covertlink.shared.media.reading import Frames
from covertlink.shared.schemes import roles
from covertlink.shared.schemes.semcovert.codec import load_codec, weights_name
from covertlink.shared.schemes.semcovert.networks import CovertNetworks


class Sender(roles.Sender):
    """Cargo is one chunk of the secret, in the cover's shape. Other chunks bypass the hider."""

    def models(self, codec: str) -> str:
        load_codec(self.weights, codec)
        CovertNetworks.load(self.weights, codec)
        return self.weights.fingerprint(*(weights_name(codec, p) for p in ("public", "covert")))

    @torch.inference_mode()
    def encode(self, header: Header, cover: Frames) -> Tensor:
        return encode_chunk(load_codec(self.weights, header.codec), cover)

    @torch.inference_mode()
    def hide(self, header: Header, encoded: Tensor, cargo: roles.Cargo) -> Sent:
        latent, shape = encoded, header.geometry.padded_shape
        if cargo:
            if len(cargo) != 1 or cargo[0].shape != shape or cargo[0].dtype != "uint8":
                raise InputError(f"semcovert hides one uint8 chunk in the cover's shape, {shape}.")
            hider = CovertNetworks.load(self.weights, header.codec).hider
            latent = hider(encoded, self.encode(header, cargo[0])).mean
        signal, scale = on_air(latent)
        cosine = float(torch.cosine_similarity(latent.flatten(), encoded.flatten(), 0))
        return Sent(replace(header, scale=scale), signal, cosine)
