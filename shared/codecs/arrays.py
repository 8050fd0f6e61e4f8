"""Between a codec's tensors and the arrays of one chunk."""

import torch
from torch import Tensor

from covertlink.shared.codecs.grid import GridCodec, from_symbols
from covertlink.shared.link.signal import Received, Symbols
from covertlink.shared.media.reading import Frames


def encode_chunk(codec: GridCodec, frames: Frames) -> Tensor:
    """uint8 (5, H, W, 3) to the (1, h, w, 32) mean of its latent."""
    return codec.encode(torch.from_numpy(frames)[None].to(codec.basis.device)).mean


def decode_chunk(codec: GridCodec, latent: Tensor, noise_variance: Tensor) -> Frames:
    return codec.decode(latent, noise_variance)[0].cpu().numpy()


def on_grid(codec: GridCodec, symbols: Symbols, grid: tuple[int, int]) -> Tensor:
    """(symbols,) to (1, h, w, 32), on the codec's device."""
    return from_symbols(torch.from_numpy(symbols)[None].to(codec.basis.device), grid)


def rescaled(codec: GridCodec, received: Received) -> tuple[Tensor, Tensor]:
    """Undoes the power normalization: the noisy latent, and its (1, 1, 1, 1) noise variance."""
    header = received.header
    latent = on_grid(codec, received.signal, header.geometry.grid) * header.scale
    return latent, latent.new_full((1, 1, 1, 1), received.noise_variance * header.scale**2)
