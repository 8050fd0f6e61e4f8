"""The decoder that both tasks use: four dilated branches, summed."""

from typing import ClassVar, Self

import torch
from pydantic import BaseModel
from torch import Tensor, nn
from torch.nn import functional as F

from covertlink.shared.link.equalizer import unfaded
from covertlink.shared.link.geometry import SYMBOLS_PER_BLOCK
from covertlink.shared.link.signal import Received
from covertlink.shared.weights.store import Weights


class DecoderConfig(BaseModel, frozen=True):
    width: int = 96
    dilations: tuple[int, int, int, int] = (1, 2, 4, 7)
    dropout: float = 0.1
    classes: tuple[str, ...] = ()
    """For the segmentation decoder."""
    median_depth_m: float = 1
    """For the depth decoder: its training data's."""


class Decoder(nn.Module):
    """Predicts 2×2 cells for each block of the signal, and interpolates between them."""

    WEIGHTS: ClassVar[str]

    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.config = config
        self.branches = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(SYMBOLS_PER_BLOCK, config.width, 3, padding=rate, dilation=rate),
                nn.ReLU(),
                nn.Dropout2d(config.dropout),
                nn.Conv2d(config.width, config.width, 1),
                nn.ReLU(),
                nn.Dropout2d(config.dropout),
                nn.Conv2d(config.width, 4 * (len(config.classes) or 1), 1),
            )
            for rate in config.dilations
        )

    @classmethod
    def load(cls, weights: Weights) -> Self:
        return weights.load(cls.WEIGHTS, lambda config: cls(DecoderConfig(**config)))

    def forward(self, signal: Tensor, noise_variance: Tensor, size: tuple[int, ...]) -> Tensor:
        """A noisy (N, 32, h, w) signal, with (N, 1, 1, 1) variances, to (N, outputs, *size)."""
        unit = (signal * (1 + noise_variance).rsqrt()).contiguous(memory_format=torch.channels_last)
        cells = torch.stack([branch(unit).float() for branch in self.branches]).sum(0)
        smooth: Tensor = F.interpolate(F.pixel_shuffle(cells, 2), size, mode="bilinear")
        return smooth

    def read(self, received: Received) -> Tensor:
        """One chunk, at the size at which it was encoded."""
        geometry, received = received.header.geometry, unfaded(received)
        signal = torch.from_numpy(received.signal).to(next(self.parameters()).device)
        variance = signal.new_tensor(received.noise_variance)
        result: Tensor = self(
            signal.view(1, -1, *geometry.grid), variance, geometry.padded_shape[1:3]
        )
        return result
