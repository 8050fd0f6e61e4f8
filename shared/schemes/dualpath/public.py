"""The public task: semantic segmentation, from either path."""

import torch

from covertlink.shared.link.signal import Received
from covertlink.shared.media.reading import Frames
from covertlink.shared.schemes import roles
from covertlink.shared.schemes.dualpath.decoder import Decoder
from covertlink.shared.weights.store import Weights


class SegmentationDecoder(Decoder):
    """Gives a logit for each class."""

    WEIGHTS = "dualpath-public"


class PublicReceiver(roles.PublicReceiver):
    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self.decoder = SegmentationDecoder.load(weights)

    @torch.inference_mode()
    def decode(self, received: Received) -> Frames:
        """(1, H, W): each pixel's class."""
        return self.decoder.read(received).max(1).indices.byte().cpu().numpy()
