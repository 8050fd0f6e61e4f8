"""What every detector is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from covertlink.shared.link.dither import Dither
from covertlink.shared.link.signal import Received, Symbols
from covertlink.shared.link.snr import snr_db_of

Labels = NDArray[np.bool_]
Plant = Callable[[Received, np.random.Generator], Symbols]
"""Returns a public chunk's signal with something in it for a detector to find."""


class Detector(nn.Module, ABC):
    """Built with no arguments. All that it learns is in its state dict."""

    plants: ClassVar[tuple[Plant, ...]]
    """Its positive controls: signals of the kind that it looks for."""

    @abstractmethod
    def fit(self, chunks: Sequence[Received], labels: Labels, rng: np.random.Generator) -> None:
        """`labels` is true for the chunks said to hide something."""

    @abstractmethod
    def score(self, chunk: Received) -> float:
        """A log-likelihood ratio, roughly: higher is more suspicious."""


def planes(chunk: Received) -> Tensor:
    """The signal as (32, h, w), sharing its memory."""
    return torch.from_numpy(chunk.signal).view(-1, *chunk.header.geometry.grid)


def suspected_dither(chunk: Received) -> Dither:
    """The header's dither; where it has none, the one that would suit Willie's own SNR."""
    if chunk.header.design_snr_db is not None:
        return Dither.of(chunk.header)
    snr_db = min(snr_db_of(chunk.noise_variance), 40.0)
    return Dither(len(chunk.signal), snr_db, chunk.header.codec)
