"""The courier for a scheme whose cargo is one chunk of the secret video, in the cover's shape.

It fits the secret to the cover, since nothing tells Bob its own size or frame rate.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from covertlink.shared.errors import InputError
from covertlink.shared.link.geometry import CHUNK_FRAMES
from covertlink.shared.media.chunking import centred, fitted, grouped, letterboxed, padded
from covertlink.shared.media.outputs import Outputs
from covertlink.shared.media.reading import Frames
from covertlink.shared.schemes import courier
from covertlink.shared.schemes.roles import Cargo


class Courier(courier.Courier):
    def __init__(self, consignment: courier.Consignment) -> None:
        super().__init__(consignment)
        if consignment.payload:
            raise InputError("This scheme hides video only: send a secret, or use scheme=keyed.")
        cover, secret = consignment.cover, consignment.secret
        self.frames, self.size, self.trimmed = 0, (cover.width, cover.height), False
        if secret:
            whole = secret.count(cover.fps)
            self.frames = min(whole, consignment.usable_chunks * CHUNK_FRAMES)
            self.trimmed, self.sent_share = self.frames < whole, self.frames / whole
            if self.trimmed and not (consignment.trim and self.frames):
                raise consignment.too_short(cover.chunks_for(whole))
            self.size = fitted((secret.width, secret.height), self.size)
        self.picture = centred(self.size, (cover.width, cover.height))
        """Where the letterboxed secret lies in a chunk."""

    def pack(self) -> tuple[int, Iterator[Cargo]]:
        cover, secret = self.consignment.cover, self.consignment.secret
        frames = islice(secret.frames(cover.fps, self.size), self.frames) if secret else ()
        chunks = grouped(frames, CHUNK_FRAMES)
        return cover.chunks_for(self.frames), ([self._letterboxed(chunk)] for chunk in chunks)

    def unpack(self, chunk: int, sent: Cargo, found: Cargo, outputs: Outputs) -> None:
        length = (
            min(CHUNK_FRAMES, self.frames - outputs.quality["bob_secret"].frames)
            if sent
            else CHUNK_FRAMES
        )
        recovered = found[0][self.picture][:length] if found else None
        if recovered is not None:
            outputs.add_frames("bob_secret", recovered, self.consignment.cover.fps)
        if sent:
            outputs.compare("bob_secret", recovered, sent[0][self.picture][:length])

    def finish(self, outputs: Outputs) -> courier.Delivery:
        """Bob cannot know that he missed or invented a chunk, so this status uses the truth."""
        exact = self.found_chunks == self.hidden_chunks
        return courier.Delivery(
            status="none" if not self.found_chunks else "complete" if exact else "partial",
            found_chunks=self.found_chunks,
            trimmed=self.trimmed,
        )

    def practice_cargo(self, frames: Frames, rng: np.random.Generator) -> Cargo:
        return [frames]

    def live_cargo(self, frames: Frames) -> Cargo:
        return [self._letterboxed(frames)]

    def live_picture(self, found: Cargo) -> Frames | None:
        return found[0]

    def _letterboxed(self, frames: Frames) -> Frames:
        cover = self.consignment.cover
        return padded(letterboxed(frames, (cover.width, cover.height)), cover.padded_shape)
