"""Alice's side of the keyed scheme."""

from dataclasses import replace

import torch

from covertlink.shared.codecs.arrays import encode_chunk
from covertlink.shared.codecs.grid import GridCodec, to_symbols
from covertlink.shared.errors import InputError
from covertlink.shared.link.dither import Dither
from covertlink.shared.link.power import normalize
from covertlink.shared.link.signal import Header, Sent
from covertlink.shared.media.reading import Frames
from covertlink.shared.schemes.keyed.cipher import SALT_BYTES, ChunkCipher
from covertlink.shared.schemes.keyed.modem import modulate
from covertlink.shared.schemes.keys import Key
from covertlink.shared.schemes.roles import Cargo
from covertlink.shared.weights.store import Weights


class Sender:
    """Cargo is packed records. A header with no design SNR asks for the plain, undithered link."""

    classes: tuple[str, ...] = ()

    def __init__(self, weights: Weights, key: Key | None) -> None:
        if key is None:
            raise InputError("The keyed scheme needs a key id.")
        self.codec, self.key = GridCodec.load(weights), key
        self.models = weights.fingerprint(GridCodec.WEIGHTS)

    @torch.inference_mode()
    def send(self, header: Header, cover: Frames, cargo: Cargo) -> Sent:
        unit, scale = normalize(to_symbols(encode_chunk(self.codec, cover)))
        latent, header = unit[0].cpu(), replace(header, scale=float(scale), salt=b"")
        if header.design_snr_db is None:
            if cargo:
                raise InputError("Nothing can be hidden without dither: give a design SNR.")
            return Sent(header, latent.numpy(), 1.0)
        header = replace(header, salt=self.key.draw_salt(SALT_BYTES))
        dither = Dither.of(header)
        signal = modulate(latent.numpy(), cargo, dither, ChunkCipher(self.key, header))
        return Sent(
            header, signal, float(torch.cosine_similarity(torch.from_numpy(signal), latent, 0))
        )
