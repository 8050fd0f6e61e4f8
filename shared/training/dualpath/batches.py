"""Augmented batches of scenes, and the channel that they cross in training."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from covertlink.shared.link.snr import noise_variance
from covertlink.shared.schemes.dualpath.encoder import as_input
from covertlink.shared.training.dualpath.scenes import Scenes

MAX_ZOOM = 1.45


class Batch(NamedTuple):
    images: Tensor
    """(N, 3, H, W) in [0, 1]."""
    labels: Tensor
    """(N, H/4, W/4), as is `depths`: the decoders predict nothing finer."""
    depths: Tensor
    noise_variance: Tensor
    """(N, 1, 1, 1)."""


def draw_batch(scenes: Scenes, count: int, rng: np.random.Generator, device: torch.device) -> Batch:
    """Zooms, mirrors and recolours. Zooming in brings a scene nearer, so its depth is divided."""

    def uniform(low: float, high: float, *shape: int) -> Tensor:
        return torch.from_numpy(rng.uniform(low, high, (count, *shape))).float().to(device)

    chosen = scenes.subset(torch.from_numpy(rng.choice(len(scenes), count, len(scenes) < count)))
    span = 1 / uniform(0.8, MAX_ZOOM).clamp_min(1)
    view = torch.zeros(count, 2, 3, device=device)
    view[:, 0, 0], view[:, 1, 1] = span * uniform(-1, 1).sign(), span
    view[:, :, 2] = (1 - span)[:, None] * uniform(-1, 1, 2)

    def viewed(planes: Tensor, shrink: int, mode: str) -> Tensor:
        size = [*planes.shape[:2], planes.shape[2] // shrink, planes.shape[3] // shrink]
        return F.grid_sample(planes, F.affine_grid(view, size, False), mode, "border", False)

    images = viewed(as_input(chosen.images, device), 1, "bilinear")
    images = torch.lerp(images.mean(1, keepdim=True), images, uniform(0.6, 1.4, 1, 1, 1))
    gain = uniform(0.75, 1.25, 1, 1, 1) * uniform(0.92, 1.08, 3, 1, 1)
    images = torch.addcmul(uniform(-0.08, 0.08, 1, 1, 1), images, gain).clamp_(0, 1)
    truths = torch.stack([chosen.labels.float(), chosen.depths], 1).to(device)
    labels, depths = viewed(truths, 4, "nearest").unbind(1)
    usual, (low, high) = rng.random(count) < 0.8, rng.uniform((-6, 9), (9, 30), (count, 2)).T
    snr_db = np.where(usual, low, high)
    variance = torch.tensor([noise_variance(level) for level in snr_db], device=device)
    return Batch(images, labels.long(), depths * span.view(-1, 1, 1), variance.view(-1, 1, 1, 1))
