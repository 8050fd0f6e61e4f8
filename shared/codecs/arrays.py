"""Between a block codec's tensors and the arrays of one chunk."""

import torch
from torch import Tensor

from covertlink.shared.codecs.grid import BlockCodec, GridCodec, from_symbols, to_symbols
from covertlink.shared.link.equalizer import unfaded
from covertlink.shared.link.power import normalize
from covertlink.shared.link.signal import Header, Received, Symbols
from covertlink.shared.media.reading import Frames
from covertlink.shared.weights.store import Weights


def encode_chunk(codec: BlockCodec, frames: Frames) -> Tensor:
    """uint8 (5, H, W, 3) to the (1, h, w, 32) mean of its latent."""
    return codec.encode(torch.from_numpy(frames)[None].to(codec.basis.device)).mean


def decode_chunk(codec: BlockCodec, latent: Tensor, noise_variance: Tensor) -> Frames:
    return codec.decode(latent, noise_variance)[0].cpu().numpy()


def on_air(latent: Tensor) -> tuple[Symbols, float]:
    """(1, h, w, 32) to its signal and its scale."""
    signal, scale = normalize(to_symbols(latent))
    return signal[0].cpu().numpy(), float(scale)


def on_grid(codec: BlockCodec, symbols: Symbols, grid: tuple[int, int]) -> Tensor:
    """(symbols,) to (1, h, w, 32), on the codec's device."""
    return from_symbols(torch.from_numpy(symbols)[None].to(codec.basis.device), grid)


def rescaled(codec: BlockCodec, received: Received) -> tuple[Tensor, Tensor]:
    """Undoes the power normalization: the noisy latent, and its (1, 1, 1, 1) noise variance."""
    header, received = received.header, unfaded(received)
    latent = on_grid(codec, received.signal, header.geometry.grid) * header.scale
    return latent, latent.new_full((1, 1, 1, 1), received.noise_variance * header.scale**2)


class Grid:
    def __init__(self, weights: Weights) -> None:
        self.model, self.models = GridCodec.load(weights), weights.fingerprint(GridCodec.WEIGHTS)

    @torch.inference_mode()
    def encode(self, frames: Frames) -> tuple[Symbols, float]:
        return on_air(encode_chunk(self.model, frames))

    @torch.inference_mode()
    def decode(self, header: Header, signal: Symbols, variance: Symbols) -> Frames:
        latent, noise = (on_grid(self.model, x, header.geometry.grid) for x in (signal, variance))
        return decode_chunk(self.model, latent * header.scale, noise * header.scale**2)
