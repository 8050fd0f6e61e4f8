"""The covert task: depth. There is no key, so anyone with these weights can read it."""

import torch
from torch import Tensor

from covertlink.shared.link.signal import Received
from covertlink.shared.schemes import roles
from covertlink.shared.schemes.dualpath.decoder import Decoder
from covertlink.shared.schemes.keys import Key
from covertlink.shared.weights.store import Weights


class DepthDecoder(Decoder):
    """Gives metres."""

    WEIGHTS = "dualpath-covert"

    def forward(self, signal: Tensor, noise_variance: Tensor, size: tuple[int, ...]) -> Tensor:
        log_ratio = 0.5 * super().forward(signal, noise_variance, size)[:, 0]
        return self.config.median_depth_m * log_ratio.clamp(-5, 5).exp()


class CovertReceiver(roles.CovertReceiver):
    """Bob can tell the paths apart no better than Willie can, so he must be told."""

    def __init__(self, weights: Weights, key: Key | None = None) -> None:
        super().__init__(weights, key)
        self.decoder = DepthDecoder.load(weights)

    @torch.inference_mode()
    def extract(self, received: Received, announced: bool = False) -> roles.Cargo:
        """float32 (1, H, W)."""
        return [self.decoder.read(received).cpu().numpy()] if announced else []
