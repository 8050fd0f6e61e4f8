"""The channel during training, through which gradients pass."""

import numpy as np
import torch
from torch import Tensor

from covertlink.shared.link.snr import noise_variance


def awgn(signal: Tensor, variance: float | Tensor, generator: torch.Generator) -> Tensor:
    """y = x + n. The noise is drawn on the CPU, so a seed gives the same noise on any device."""
    noise = torch.randn(signal.shape, generator=generator).to(signal.device)
    noisy: Tensor = signal + noise * variance**0.5
    return noisy


def draw_noise_variance(count: int, rng: np.random.Generator, good_share: float) -> Tensor:
    """(count, 1, 1, 1): mostly a good channel, otherwise anything from −5 dB up."""
    good = rng.random(count) < good_share
    snr_db = np.where(good, rng.uniform(20, 30, count), rng.uniform(-5, 22, count))
    return torch.tensor([noise_variance(level) for level in snr_db]).view(-1, 1, 1, 1)
