"""One chunk's secrets: the keystream that whitens the dither, and the records' encryption."""

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from numpy.typing import NDArray

from covertlink.shared.link.signal import Header
from covertlink.shared.schemes.keys import Key

SALT_BYTES = 32


class ChunkCipher:
    """Both keys come from the link's key and the chunk's own salt, so nonces can be constants."""

    def __init__(self, key: Key, header: Header) -> None:
        def derived(label: bytes) -> bytes:
            return HKDF(hashes.SHA256(), 32, header.salt, label).derive(key.material)

        self._stream_key = derived(b"covertlink keyed v1 keystream")
        self._records = ChaCha20Poly1305(derived(b"covertlink keyed v1 records"))
        # A record replayed from another transmission must not pass as part of this one.
        self._context = header.transmission_id.encode()

    def keystream(self, count: int) -> NDArray[np.uint32]:
        """u, in units of Δ/2³²."""
        stream = Cipher(algorithms.ChaCha20(self._stream_key, bytes(16)), None).encryptor()
        return np.frombuffer(stream.update(bytes(4 * count)), "<u4")

    def seal(self, block: int, record: bytes) -> bytes:
        return self._records.encrypt(block.to_bytes(12, "little"), record, self._context)

    def open(self, block: int, sealed: bytes) -> bytes | None:
        """The record, or None unless every bit of it is right."""
        try:
            return self._records.decrypt(block.to_bytes(12, "little"), sealed, self._context)
        except InvalidTag:
            return None
