"""The power constraint: every chunk leaves at a mean power of 1 per real symbol."""

import torch
from torch import Tensor


def normalize(latent: Tensor) -> tuple[Tensor, Tensor]:
    """Splits (N, …) latents into unit-power signals and (N, 1, …) scales: latent = signal·scale.

    An all-zero latent becomes a constant signal with scale 0.
    """
    power = latent.square().mean(tuple(range(1, latent.ndim)), keepdim=True)
    silent = power < 1e-20
    scale = power.clamp_min(1e-20).sqrt()
    return torch.where(silent, 1.0, latent / scale), torch.where(silent, 0.0, scale)
