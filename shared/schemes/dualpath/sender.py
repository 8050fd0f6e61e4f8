"""Alice's side of the dual-path scheme."""

import secrets
from dataclasses import replace

import torch

from covertlink.shared.link.signal import Header, Sent
from covertlink.shared.media.reading import Frames
from covertlink.shared.schemes.dualpath.encoder import EXPLICIT, STEGO, Encoder, as_input
from covertlink.shared.schemes.dualpath.public import SegmentationDecoder
from covertlink.shared.schemes.keys import Key
from covertlink.shared.schemes.roles import Cargo
from covertlink.shared.weights.store import Weights


class Sender:
    """Any cargo selects the Stego path: what it hides, the depth, comes from the cover itself."""

    def __init__(self, weights: Weights, key: Key | None = None) -> None:
        self.encoder, self.device = Encoder.load(weights), weights.device
        self.classes = SegmentationDecoder.load(weights).config.classes
        self.models = weights.fingerprint(Encoder.WEIGHTS)
        self.generator = torch.Generator().manual_seed(secrets.randbits(64))

    @torch.inference_mode()
    def send(self, header: Header, cover: Frames, cargo: Cargo) -> Sent:
        image = as_input(torch.from_numpy(cover), self.device)
        (signal,) = self.encoder(image, [STEGO if cargo else EXPLICIT], self.generator)
        # The decoders need no scale, and the true one would be evidence for Willie.
        return Sent(replace(header, scale=1.0), signal.flatten().cpu().numpy(), None)
