"""Alice's side of the keyed scheme."""

from dataclasses import replace
from functools import cache

import numpy as np

from covertlink.shared.codecs.registry import CODECS
from covertlink.shared.errors import InputError
from covertlink.shared.link.dither import Dither
from covertlink.shared.link.signal import Header, Sent, Symbols
from covertlink.shared.media.reading import Frames
from covertlink.shared.provenance import fingerprint
from covertlink.shared.schemes import roles
from covertlink.shared.schemes.keyed.cipher import SALT_BYTES, ChunkCipher
from covertlink.shared.schemes.keyed.modem import modulate
from covertlink.shared.schemes.keys import Key, required
from covertlink.shared.weights.store import Weights


class Sender(roles.Sender):
    """Cargo is packed records. A header with no design SNR asks for the plain, undithered link."""

    key: Key

    def __init__(self, weights: Weights, key: Key | None = None) -> None:
        super().__init__(weights, required(key))
        self.codec = cache(lambda name: CODECS[name](weights))

    def models(self, codec: str) -> str:
        models, code = self.codec(codec).models, CODECS.code(codec)
        return fingerprint(models, code) if code else models

    def encode(self, header: Header, cover: Frames) -> tuple[Symbols, float]:
        return self.codec(header.codec).encode(cover)

    def hide(self, header: Header, encoded: tuple[Symbols, float], cargo: roles.Cargo) -> Sent:
        latent, header = encoded[0], replace(header, scale=encoded[1], salt=b"")
        if header.design_snr_db is None:
            if cargo:
                raise InputError("Nothing can be hidden without dither: give a design SNR.")
            return Sent(header, latent, 1.0)
        header = replace(header, salt=self.key.draw_salt(SALT_BYTES))
        signal = modulate(latent, cargo, Dither.of(header), ChunkCipher(self.key, header))
        cosine = signal @ latent / (np.linalg.norm(signal) * np.linalg.norm(latent))
        return Sent(header, signal, float(cosine))
