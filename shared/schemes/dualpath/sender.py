"""Alice's side of the dual-path scheme."""

import secrets
from dataclasses import replace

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

    def encode(self, header: Header, cover: Frames) -> Tensor:
        return as_input(torch.from_numpy(cover), self.weights.device)

    @torch.inference_mode()
    def hide(self, header: Header, encoded: Tensor, cargo: roles.Cargo) -> Sent:
        (signal,) = self.encoder(encoded, [STEGO if cargo else EXPLICIT], self.generator)
        # The decoders need no scale, and the true one would be evidence for Willie.
        return Sent(replace(header, scale=1.0), signal.flatten().cpu().numpy(), None)
