"""The two papers' neural detectors. Both take (N, 32, h, w) planes of any size, and give logits."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from covertlink.shared.link.geometry import SYMBOLS_PER_BLOCK

SIDE_VALUES = 2


class DetectorNetwork(nn.Module):
    """Local features, averaged over the chunk, then a small head that also sees the header."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.head = nn.Sequential(
            nn.Linear(features + SIDE_VALUES, 32), nn.GELU(), nn.Linear(32, 1)
        )

    @staticmethod
    def side(scale: Tensor, noise_variance: Tensor) -> Tensor:
        """(N, 2): the header's power scale and Willie's own noise level."""
        return torch.stack([(scale + 1e-2).log(), 0.3 * (noise_variance + 1e-3).log() + 1], 1)

    def pooled(self, planes: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, planes: Tensor, side: Tensor) -> Tensor:
        # Most symbols are faint and a few are huge: compress, so that the faint ones count.
        softened = planes.sign() * torch.log1p(4 * planes.abs())
        logits: Tensor = self.head(torch.cat([self.pooled(softened), side], 1))
        return logits[:, 0]


class Conv1dNetwork(DetectorNetwork):
    """The dual-path paper's attacker: two Conv1d blocks along the flattened map, then an MLP."""

    def __init__(self, width: int = 32) -> None:
        super().__init__(width)
        self.blocks = nn.Sequential(
            nn.Conv1d(SYMBOLS_PER_BLOCK, width, 3, padding=1),
            nn.ReLU(),
            nn.Conv1d(width, width, 3, stride=2, padding=1),
            nn.ReLU(),
        )

    def pooled(self, planes: Tensor) -> Tensor:
        features: Tensor = self.blocks(planes.flatten(2))
        return features.mean(2)


class Conv3dOverTwoSteps(nn.Conv2d):
    """A 3×3×3 convolution over two time steps, held as (N, 2·channels, h, w).

    With only two steps the kernel reaches both, so it is a 2-D convolution on stacked channels,
    which CPUs run several times faster. Its weights are not tied between the steps.
    """

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__(2 * inputs, 2 * outputs, 3, stride, padding=1)


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first = Conv3dOverTwoSteps(inputs, outputs, stride)
        self.second = Conv3dOverTwoSteps(outputs, outputs)
        self.shortcut = nn.Conv2d(2 * inputs, 2 * outputs, 1, stride)

    def forward(self, features: Tensor) -> Tensor:
        return F.relu(self.shortcut(features) + self.second(F.relu(self.first(features))))


class R3DNetwork(DetectorNetwork):
    """SemCovert's detector, narrowed: a 3-D ResNet over the (16, 2, h, w) latent."""

    def __init__(self, width: int = 16) -> None:
        super().__init__(2 * width)
        self.blocks = nn.Sequential(
            Conv3dOverTwoSteps(SYMBOLS_PER_BLOCK // 2, width),
            nn.ReLU(),
            ResidualBlock(width, width, 2),
            ResidualBlock(width, width, 2),
        )

    def pooled(self, planes: Tensor) -> Tensor:
        features: Tensor = self.blocks(planes.contiguous(memory_format=torch.channels_last))
        return features.mean((2, 3))
