"""SemCovert's loss terms (section IV-B), and the log-error term that this project adds."""

import torch
from torch import Tensor

from covertlink.shared.codecs.grid import BLOCK_VALUES, Posterior

ERROR_FLOOR = 1e-4
"""40 dB: below this, a flat crop's error stops mattering."""


def charbonnier(predicted: Tensor, truth: Tensor | float, epsilon: float = 1e-3) -> Tensor:
    """Equation 2; against zero it is the null secret loss, equation 6."""
    return ((predicted - truth).square() + epsilon**2).sqrt().mean()


def prior_kl(posterior: Posterior) -> Tensor:
    """Equation 4."""
    mean, log_variance = posterior
    return (mean.square() + log_variance.exp() - log_variance - 1).mean()


def embedding_kl(fused: Posterior, cover: Posterior) -> Tensor:
    """Equation 5."""
    gap = cover.log_variance.exp() + (fused.mean - cover.mean).square()
    return (fused.log_variance - cover.log_variance + gap / fused.log_variance.exp() - 1).mean()


def squared_error(predicted: Tensor, components: Tensor, blocks: Tensor) -> Tensor:
    """(N,): the mean squared error per pixel value, found without leaving the component domain."""
    dropped = torch.linalg.vector_norm(blocks, dim=-1).square() - components.square().sum(-1)
    kept = (predicted - components).square().sum(-1)
    error: Tensor = (kept + dropped.clamp_min(0)).mean((1, 2)) / BLOCK_VALUES
    return error


def log_error(error: Tensor) -> Tensor:
    """The mean log of each sample's error. Like PSNR, it makes easy clips count too."""
    return (error + ERROR_FLOOR).log().mean()


def decibels(error: Tensor) -> float:
    """`log_error` as a PSNR, for progress reports."""
    return float(-10 * (error.detach() + ERROR_FLOOR).log10().mean())
