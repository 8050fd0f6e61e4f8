"""Additive white Gaussian noise."""

import secrets

import torch
from torch import Tensor

from covertlink.shared.link.signal import Symbols
from covertlink.shared.link.snr import noise_variance


def awgn(signal: Tensor, variance: float | Tensor, generator: torch.Generator) -> Tensor:
    """y = x + n. The noise is drawn on the CPU, so a seed gives the same noise on any device."""
    noise = torch.randn(signal.shape, generator=generator).to(signal.device)
    noisy: Tensor = signal + noise * variance**0.5
    return noisy


class AwgnChannel:
    """One receiver's channel. Without a seed, the operating system provides one."""

    def __init__(self, snr_db: float, seed: int | None, device: torch.device | str = "cpu") -> None:
        self.noise_variance = noise_variance(snr_db)
        self.generator = torch.Generator().manual_seed(
            secrets.randbits(64) if seed is None else seed
        )
        self.device = device

    def __call__(self, signal: Symbols) -> Symbols:
        sent = torch.from_numpy(signal).to(self.device)
        return awgn(sent, self.noise_variance, self.generator).cpu().numpy()
