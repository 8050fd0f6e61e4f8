"""Uncorrelated channels, for detectors that look at each channel in turn."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from covertlink.shared.detectors.base import planes
from covertlink.shared.link.geometry import SCENE, SYMBOLS_PER_BLOCK
from covertlink.shared.link.signal import Received

SPREAD = 0.25
"""About that of a video latent's faint channels."""
MOST_CHUNKS = 500


class Whitening(nn.Module):
    """A scene's channels overlap, and what sets its paths apart lies in their faint directions.

    A video codec's channels start as principal components, so they are left as they are.
    """

    matrix: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("matrix", torch.eye(SYMBOLS_PER_BLOCK))

    def fit(self, chunks: Sequence[Received]) -> None:
        if chunks[0].header.geometry.layout is SCENE:
            some = chunks[:: 1 + len(chunks) // MOST_CHUNKS]
            sample = torch.cat([planes(chunk).flatten(1) for chunk in some], 1)
            values, vectors = torch.linalg.eigh(torch.cov(sample))
            self.matrix.copy_(SPREAD * (vectors * (values.clamp_min(0) + 1e-4).rsqrt()) @ vectors.T)

    def forward(self, signal: Tensor) -> Tensor:
        """(…, 32, h, w), on the device that it came from."""
        return (self.matrix.to(signal.device) @ signal.flatten(-2)).view(signal.shape)
