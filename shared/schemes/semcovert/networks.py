"""The Semantic Hiding Model and the Secret Semantic Extractor (section IV-A, figure 3).

Latents are (N, h, w, 32), as in the `grid` codec; symbol k is channel k // 2 at time k % 2.
Each network is a linear map plus the paper's blocks as a residual branch.
"""

from typing import NamedTuple

import torch
from pydantic import BaseModel
from torch import Tensor, nn
from torch.nn import functional as F

from covertlink.shared.codecs.bands import in_bands
from covertlink.shared.codecs.grid import Posterior, convolve, zeroed
from covertlink.shared.link.geometry import SYMBOLS_PER_BLOCK
from covertlink.shared.schemes.semcovert.codec import STRONG, WEAK, weights_name
from covertlink.shared.weights.precision import Branch
from covertlink.shared.weights.store import Weights

KERNELS = (3, 5, 7)
HEADS = 8
SECRET_GAIN = 0.35


class HidingConfig(BaseModel, frozen=True):
    width: int = 64
    depth: int = 2
    separable: bool = True
    """Depthwise and pointwise convolutions in place of full ones."""


class Extraction(NamedTuple):
    latent: Tensor
    noise_variance: Tensor
    """How far the decoder should trust each symbol of `latent`."""
    logits: Tensor
    """(N, h, w): each block's, that the chunk hides anything."""

    @property
    def presence(self) -> Tensor:
        """(N,): the chunk's logit."""
        return self.logits.mean((1, 2))


class TemporalAttention(nn.Module):
    """Eight-head attention between the latent's two time steps, on (2, N, h, w, width)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.RMSNorm(width, eps=1e-6)
        self.qkv = nn.Linear(width, 3 * width)
        self.project = nn.Linear(width, width)

    def forward(self, features: Tensor) -> Tensor:
        return in_bands(self._attended, features)

    def _attended(self, features: Tensor) -> Tensor:
        q, k, v = self.qkv(self.norm(features)).unflatten(-1, (3, HEADS, -1)).unbind(-3)
        (k0, k1), (v0, v1) = k.unbind(), v.unbind()
        # A softmax over two steps is the sigmoid of their difference, which is much faster.
        second = torch.sigmoid((q * (k1 - k0)).sum(-1, keepdim=True) * q.shape[-1] ** -0.5)
        update: Tensor = self.project((v0 + second * (v1 - v0)).flatten(-2))
        return features + update


class SpatialConvolution(nn.Module):
    """RMSNorm and a 2-D convolution within each time step, on (2, N, h, w, width)."""

    def __init__(self, config: HidingConfig, kernel: int) -> None:
        super().__init__()
        width, groups = config.width, config.width if config.separable else 1
        self.norm = nn.RMSNorm(width, eps=1e-6)
        self.spatial = nn.Conv2d(width, width, kernel, padding=kernel // 2, groups=groups)
        self.gate = nn.Linear(width, width)
        self.project = nn.Linear(width, width)

    def forward(self, features: Tensor) -> Tensor:
        context = convolve(self.spatial, self.norm(features).flatten(0, 1)).view_as(features)
        update: Tensor = self.project(F.silu(context) * self.gate(features))
        return features + update


class Trunk(nn.Module):
    """The structure that both networks share: (N, h, w, inputs) to (N, h, w, outputs)."""

    def __init__(self, config: HidingConfig, inputs: int, outputs: int) -> None:
        super().__init__()
        self.stem = nn.Linear(inputs, 2 * config.width)
        self.blocks = Branch()
        for _ in range(config.depth):
            self.blocks.extend(SpatialConvolution(config, kernel) for kernel in KERNELS)
            self.blocks.append(TemporalAttention(config.width))
        self.head = zeroed(nn.Linear(2 * config.width, outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        steps = self.blocks(torch.stack(self.stem(inputs).chunk(2, -1)))
        outputs: Tensor = self.head(torch.cat(steps.unbind(), -1))
        return outputs


class SemanticHidingModel(nn.Module):
    """Starts as the cover's strongest symbols, then the secret's strongest, turned down."""

    def __init__(self, config: HidingConfig) -> None:
        super().__init__()
        self.trunk = Trunk(config, 2 * SYMBOLS_PER_BLOCK, 2 * SYMBOLS_PER_BLOCK)

    def forward(self, cover: Tensor, secret: Tensor) -> Posterior:
        linear = torch.cat([cover[..., :STRONG], SECRET_GAIN * secret[..., :WEAK]], -1)
        correction, log_variance = self.trunk(torch.cat([cover, secret], -1)).chunk(2, -1)
        return Posterior(linear + 0.1 * correction, (log_variance - 3).clamp(-16, 4))


class SecretSemanticExtractor(nn.Module):
    """Starts as the hiding model's inverse, and also decides whether there is a secret."""

    def __init__(self, config: HidingConfig) -> None:
        super().__init__()
        self.trunk = Trunk(config, SYMBOLS_PER_BLOCK + 1, SYMBOLS_PER_BLOCK + 1)
        self.log_residual = nn.Parameter(torch.tensor([-7.0] * WEAK + [2.5] * STRONG))
        self.placeholder = nn.Parameter(torch.zeros(SYMBOLS_PER_BLOCK))

    def forward(self, latent: Tensor, noise_variance: Tensor) -> Extraction:
        """`noise_variance` is (N, 1, 1, 1), in the latent's units."""
        level = (0.25 * (noise_variance + 1e-4).log() + 1).expand_as(latent[..., :1])
        outputs = self.trunk(torch.cat([latent, level], -1))
        linear = F.pad(latent[..., STRONG:] / SECRET_GAIN, (0, STRONG))
        return Extraction(
            linear + 0.2 * outputs[..., 1:],
            noise_variance / SECRET_GAIN**2 + self.log_residual.exp(),
            4 * outputs[..., 0],
        )

    def gated(self, extraction: Extraction) -> Tensor:
        """The secret's latent, giving way to one that decodes to black as presence falls."""
        presence = torch.sigmoid(extraction.presence).view(-1, 1, 1, 1)
        return torch.lerp(
            self.placeholder.expand_as(extraction.latent), extraction.latent, presence
        )


class CovertNetworks(nn.Module):
    """What Alice and Bob have and Willie does not."""

    def __init__(self, config: HidingConfig) -> None:
        super().__init__()
        self.config = config
        self.hider = SemanticHidingModel(config)
        self.extractor = SecretSemanticExtractor(config)

    @classmethod
    def load(cls, weights: Weights, codec: str) -> "CovertNetworks":
        return weights.load(
            weights_name(codec, "covert"), lambda config: cls(HidingConfig(**config))
        )
