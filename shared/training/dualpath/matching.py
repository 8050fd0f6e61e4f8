"""Gives the Stego path's channels the mean and covariance of the Explicit path's.

The contrastive loss leaves a small difference that is the same in every image, and a detector
finds it by averaging. This removes it, with the affine map that moves the signals least.
"""

import torch
from torch import Tensor

from covertlink.shared.schemes.dualpath.encoder import Encoder
from covertlink.shared.training.dualpath.scenes import Scenes
from covertlink.shared.training.dualpath.scoring import both_paths


def match_paths(encoder: Encoder, scenes: Scenes) -> None:
    explicit, stego = (z.transpose(0, 1).flatten(1).double() for z in both_paths(encoder, scenes))
    root, inverse_root = (_power(torch.cov(stego), exponent) for exponent in (0.5, -0.5))
    matrix = inverse_root @ _power(root @ torch.cov(explicit) @ root, 0.5) @ inverse_root
    shift = explicit.mean(1) - matrix @ stego.mean(1)
    encoder.matching.copy_(torch.cat([matrix, shift[:, None]], 1))


def _power(symmetric: Tensor, exponent: float) -> Tensor:
    values, vectors = torch.linalg.eigh(symmetric)
    result: Tensor = (vectors * values.clamp_min(1e-12) ** exponent) @ vectors.T
    return result
