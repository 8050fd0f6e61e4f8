"""SSIM (Wang, Bovik, Sheikh and Simoncelli) and MS-SSIM, on each RGB plane of 8-bit frames."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

WINDOW, SIGMA = 11, 1.5
C1, C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
SCALE_WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)


@torch.inference_mode()
def similarities(frame: NDArray[np.uint8], truth: NDArray[np.uint8]) -> tuple[float, float]:
    """Both, for (H, W, 3) frames. Under 176 pixels a side, MS-SSIM uses the scales that fit."""
    x, y = (torch.from_numpy(image.astype(np.float32) - 128) for image in (frame, truth))
    pair = torch.cat([x + y, x - y], -1)[None].permute(0, 3, 1, 2)
    scales = [_terms(pair)]
    while len(scales) < len(SCALE_WEIGHTS) and min(pair.shape[2:]) >= 2 * WINDOW:
        scales.append(_terms(pair := F.avg_pool2d(pair, 2)))
    weights = torch.tensor(SCALE_WEIGHTS[: len(scales)])[:, None]
    factors = torch.stack([*(contrast for _, contrast in scales[:-1]), scales[-1][0]])
    multiscale = (factors.relu() ** (weights / weights.sum())).prod(0)
    return float(scales[0][0].mean()), float(multiscale.mean())


def _terms(pair: Tensor) -> tuple[Tensor, Tensor]:
    """Each plane's SSIM, and its contrast and structure alone, from x + y and x − y."""
    maps = torch.cat([pair, pair.square()], 1)
    for axis in (2, 3):
        size = min(WINDOW, pair.shape[axis])
        taps = torch.softmax(-0.5 * ((torch.arange(size) - (size - 1) / 2) / SIGMA) ** 2, 0)
        kernel = taps.repeat(12).view(12, 1, *((size, 1) if axis == 2 else (1, size)))
        maps = F.conv2d(maps, kernel, groups=12)
    total, gap, total_square, gap_square = maps.contiguous()[0].split(3)
    together, apart = total_square - total.square() + 2 * C2, gap_square - gap.square()
    contrast = (together - apart) / (together + apart)
    together, apart = (total + 256).square() + 2 * C1, gap.square()
    return (contrast * (together - apart) / (together + apart)).mean((1, 2)), contrast.mean((1, 2))
