"""Alice's side of SemCovert."""

from dataclasses import replace

import torch

from covertlink.shared.codecs.arrays import encode_chunk
from covertlink.shared.codecs.grid import to_symbols
from covertlink.shared.errors import InputError
from covertlink.shared.link.power import normalize
from covertlink.shared.link.signal import Header, Sent
from covertlink.shared.media.reading import Frames
from covertlink.shared.schemes.keys import Key
from covertlink.shared.schemes.roles import Cargo
from covertlink.shared.schemes.semcovert.codec import ScreenedCodec
from covertlink.shared.schemes.semcovert.networks import CovertNetworks
from covertlink.shared.weights.store import Weights


class Sender:
    """Cargo is one chunk of the secret, in the cover's shape. Other chunks bypass the hider."""

    classes: tuple[str, ...] = ()

    def __init__(self, weights: Weights, key: Key | None = None) -> None:
        self.codec = ScreenedCodec.load(weights)
        self.hider = CovertNetworks.load(weights).hider
        self.models = weights.fingerprint(ScreenedCodec.WEIGHTS, CovertNetworks.WEIGHTS)

    @torch.inference_mode()
    def send(self, header: Header, cover: Frames, cargo: Cargo) -> Sent:
        latent = public = encode_chunk(self.codec, cover)
        if cargo:
            if len(cargo) != 1 or cargo[0].shape != cover.shape:
                raise InputError(f"semcovert hides one chunk in the cover's shape, {cover.shape}.")
            latent = self.hider(public, encode_chunk(self.codec, cargo[0])).mean
        signal, scale = normalize(to_symbols(latent))
        cosine = float(torch.cosine_similarity(latent.flatten(), public.flatten(), 0))
        return Sent(replace(header, scale=float(scale)), signal[0].cpu().numpy(), cosine)
