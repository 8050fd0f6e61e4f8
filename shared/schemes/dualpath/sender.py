"""Alice's side of the dual-path scheme."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import torch
from torch import Tensor

from covertlink.shared.link.signal import Header, Sent
from covertlink.shared.media.reading import Frames
from covertlink.shared.schemes import roles
from covertlink.shared.schemes.dualpath.encoder import EXPLICIT, STEGO, Encoder, as_input
from covertlink.shared.schemes.dualpath.public import SegmentationDecoder
from covertlink.shared.schemes.keys import Key
from covertlink.shared.weights.store import Weights


class Sender(roles.Sender):
    """Any cargo selects the Stego path: what it hides, the depth, comes from the cover itself."""

    def __init__(self, weights: Weights, key: Key | None = None) -> None:
        super().__init__(weights, key)
        self.encoder = Encoder.load(weights)
        self.classes = SegmentationDecoder.load(weights).config.classes
        self.generator = torch.Generator().manual_seed(secrets.randbits(64))

    def models(self, codec: str) -> str:
        return self.weights.fingerprint(Encoder.WEIGHTS)

    def encode(self, header: Header, cover: Frames) -> Callable[[int], Tensor]:
        """Each path runs when it is first sent, or every time if it draws noise."""
        run = partial(self._run, as_input(torch.from_numpy(cover), self.weights.device))
        return run if self.encoder.config.method == "noise" else cache(run)

    def hide(self, header: Header, encoded: Callable[[int], Tensor], cargo: roles.Cargo) -> Sent:
        signal = encoded(STEGO if cargo else EXPLICIT)
        # The decoders need no scale, and the true one would be evidence for Willie.
        return Sent(replace(header, scale=1.0), signal.numpy().copy(), None)

    @torch.inference_mode()
    def _run(self, image: Tensor, path: int) -> Tensor:
        signal: Tensor = self.encoder(image, [path], self.generator)[0]
        return signal.flatten().cpu()
