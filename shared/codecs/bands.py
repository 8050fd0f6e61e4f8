"""Works a large frame in bands of rows, which stay in a processor's cache."""

from collections.abc import Callable

import torch
from torch import Tensor

BAND_BLOCKS = 3600


def band_rows(like: Tensor, width: int) -> int:
    """The rows of blocks in a band that is `width` blocks wide. A GPU takes any frame whole."""
    return max(1, BAND_BLOCKS // width) if like.is_cpu else 1 << 20


def in_bands(function: Callable[[Tensor], Tensor], features: Tensor, reach: int = 0) -> Tensor:
    """`function(features)`, for (…, h, w, channels) and a function that looks `reach` rows away."""
    height, rows = features.shape[-3], band_rows(features, features.shape[-2])
    if height <= rows:
        return function(features)
    bands = []
    for top in range(0, height, rows):
        above = min(top, reach)
        band = function(features[..., top - above : top + rows + reach, :, :])
        bands.append(band[..., above : above + rows, :, :])
    return torch.cat(bands, -3)
