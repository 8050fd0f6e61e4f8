"""Alice's encoder: one network, with an Explicit and a Stego path through it."""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import BaseModel
from torch import Tensor, nn
from torch.nn import functional as F

from covertlink.shared.link.geometry import SCENE, SYMBOLS_PER_BLOCK
from covertlink.shared.link.power import normalize
from covertlink.shared.schemes.dualpath.resnet import BLOCKS, GatedResNet, Stages
from covertlink.shared.weights.store import Weights

EXPLICIT, STEGO = 0, 1
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class EncoderConfig(BaseModel, frozen=True):
    method: Literal["gated", "stacking", "noise"] = "gated"
    """The last two are the paper's baselines, which add a second encoder's features."""
    width: int = 64
    strides: Stages = (1, 2, 2, 2)
    dilations: Stages = (1, 1, 1, 1)
    shrink: int = 1
    """The network sees the image at 1/shrink of its size. The signal's size stays."""
    paths: tuple[str, str] = ("1" * BLOCKS, "1" * BLOCKS)
    """Explicit, then Stego: 1 for each block that it executes."""


class Features(nn.Module):
    """The ResNet, and a neck that merges its last three stages into 32 symbols a block."""

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.resnet = GatedResNet(config.width, config.strides, config.dilations)
        _, fine, middle, coarse = self.resnet.widths
        width = 2 * config.width
        self.taps = nn.ModuleList(nn.Conv2d(n, width, 1) for n in (4 * fine, middle, coarse))
        self.merge = nn.Sequential(
            nn.BatchNorm2d(width),
            nn.ReLU(),
            nn.Conv2d(width, width, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(width, SYMBOLS_PER_BLOCK, 1),
        )

    def forward(self, images: Tensor, gates: Tensor, grid: tuple[int, int]) -> Tensor:
        """(paths · N, 32, h, w)."""
        _, fine, *others = self.resnet(images, gates)
        fine = F.pixel_unshuffle(_resized(fine, (2 * grid[0], 2 * grid[1])), 2)
        taps = [_resized(tap(x), grid) for tap, x in zip(self.taps, (fine, *others), strict=True)]
        count = len(gates) * len(images)
        merged: Tensor = self.merge(sum(torch.cat([x] * (count // len(x))) for x in taps))
        return merged.float()


class Encoder(nn.Module):
    WEIGHTS = "dualpath-encoder"

    matching: Tensor
    """(32, 33): an affine map on the Stego path's channels. It starts as the identity."""

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.features = Features(config)
        self.norm = nn.BatchNorm2d(SYMBOLS_PER_BLOCK, affine=False)
        self.register_buffer("matching", torch.eye(SYMBOLS_PER_BLOCK, SYMBOLS_PER_BLOCK + 1))
        if config.method != "gated":
            self.covert_features = Features(config)
        if config.method == "noise":
            self.log_levels = nn.Parameter(torch.tensor([-0.7, -1.2]))
            """Of the covert features, and of the noise that masks them."""
        self.config = config
        self.fix(self.gates)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def load(cls, weights: Weights) -> "Encoder":
        return weights.load(cls.WEIGHTS, lambda config: cls(EncoderConfig(**config)))

    @property
    def gates(self) -> Tensor:
        """Boolean, (2, 16)."""
        return torch.tensor([[bit == "1" for bit in path] for path in self.config.paths])

    def fix(self, gates: Tensor) -> None:
        """Settles on an architecture."""
        paths = tuple("".join(str(int(on)) for on in path) for path in gates)
        self.config = self.config.model_copy(update={"paths": paths})
        self.features.resnet.prune(gates)

    def forward(
        self,
        images: Tensor,
        paths: Sequence[int],
        generator: torch.Generator,
        gates: Tensor | None = None,
    ) -> tuple[Tensor, ...]:
        """(N, 3, H, W) in [0, 1] to a unit-power (N, 32, H/16, W/16) signal for each path.

        `gates` stands in for the fixed ones during the search.
        """
        grid = images.shape[2] // SCENE.block, images.shape[3] // SCENE.block
        mean, spread = images.new_tensor(IMAGENET)[..., None, None]
        images = (F.avg_pool2d(images, self.config.shrink) - mean) / spread
        images = images.contiguous(memory_format=torch.channels_last)
        gates = self.gates if gates is None else gates
        latents = list(self.norm(self.features(images, gates[list(paths)], grid)).chunk(len(paths)))
        if paths[-1] == STEGO and self.config.method != "gated":
            latents[-1] = latents[-1] + self._addition(images, grid, generator)
        elif paths[-1] == STEGO and not self.training:
            kernel, shift = self.matching[:, :-1, None, None], self.matching[:, -1]
            latents[-1] = F.conv2d(normalize(latents[-1])[0], kernel, shift).float()
        return tuple(normalize(latent)[0] for latent in latents)

    def _addition(
        self, images: Tensor, grid: tuple[int, int], generator: torch.Generator
    ) -> Tensor:
        covert = normalize(self.covert_features(images, self.gates[STEGO:], grid))[0]
        if self.config.method == "stacking":
            return covert
        level, noise_level = self.log_levels.exp()
        noise = torch.randn(covert.shape, generator=generator).to(covert)
        return torch.addcmul(level * covert, noise_level, noise)


def as_input(images: Tensor, device: torch.device) -> Tensor:
    """uint8 (N, H, W, 3), as the encoder takes it."""
    return images.to(device).permute(0, 3, 1, 2) / 255


def _resized(features: Tensor, size: tuple[int, int]) -> Tensor:
    if features.shape[2:] == size:
        return features
    resized: Tensor = F.interpolate(features, size, mode="bilinear")
    return resized
