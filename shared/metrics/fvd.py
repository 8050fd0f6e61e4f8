"""The Fréchet Video Distance, on the features of the SemCovert paper's three networks."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from covertlink.shared.errors import InputError, extra

WINDOW_FRAMES = 16
NETWORKS = {"s3d": "classifier", "r3d_18": "fc", "swin3d_t": "head"}
"""torchvision's names for them, and for the layer that is left off."""

Embedder = Callable[[NDArray[np.uint8]], list[float]]


def frechet_distance(first: ArrayLike, second: ArrayLike) -> float:
    """‖μ₁ − μ₂‖² + tr(Σ₁ + Σ₂ − 2(Σ₁Σ₂)^½), for (samples, features) with two samples or more."""
    a, b = (np.asarray(samples, np.float64) for samples in (first, second))
    # With Σ = RᵀR, the trace of the root is the sum of R₁R₂ᵀ's singular values, at any rank.
    r1, r2 = (np.linalg.qr((x - x.mean(0)) / np.sqrt(len(x) - 1)).R for x in (a, b))
    spread = np.square(r1).sum() + np.square(r2).sum() - 2 * np.linalg.svdvals(r1 @ r2.T).sum()
    return float(np.square(a.mean(0) - b.mean(0)).sum() + max(spread, 0))


@cache
def embedder(name: str, device: torch.device) -> Embedder:
    """From (16, H, W, 3) frames to features. The Kinetics-400 weights are downloaded once."""
    models = extra("torchvision.models", "fvd")
    weights = models.get_model_weights(name).DEFAULT
    try:
        network = models.get_model(name, weights=weights)
    except OSError as error:
        raise InputError(f"FVD needs {name}'s weights, which did not download: {error}") from None
    setattr(network, NETWORKS[name], torch.nn.Identity())
    network, prepare = network.to(device).eval(), weights.transforms()

    @torch.inference_mode()
    def embed(frames: NDArray[np.uint8]) -> list[float]:
        clip = prepare(torch.from_numpy(frames).permute(0, 3, 1, 2))
        return list(network(clip[None].to(device)).flatten().tolist())

    return embed
