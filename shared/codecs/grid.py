"""The `grid` codec: the best linear code for 8×8×5 blocks, with a learned correction.

Tensors are channels-last, on the grid of blocks (h = H/8, w = W/8). A latent here is
(N, h, w, 32), most important symbol first; `to_symbols` lays it out as the paper's
(16, 2, h, w), flattened.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self, cast

import torch
from pydantic import BaseModel
from torch import Tensor, nn
from torch.nn import functional as F

from covertlink.shared.codecs.bands import band_rows, in_bands
from covertlink.shared.link.geometry import BLOCK, CHUNK_FRAMES, SYMBOLS_PER_BLOCK
from covertlink.shared.weights.precision import Branch
from covertlink.shared.weights.store import Weights

BLOCK_VALUES = CHUNK_FRAMES * BLOCK * BLOCK * 3


class GridConfig(BaseModel, frozen=True):
    components: int = 256
    """How many principal components the networks read and predict."""
    encoder_width: int = 96
    encoder_depth: int = 3
    decoder_width: int = 128
    decoder_depth: int = 4


class Posterior(NamedTuple):
    """A diagonal Gaussian over the latent. Alice sends the mean."""

    mean: Tensor
    log_variance: Tensor

    def sample(self, generator: torch.Generator) -> Tensor:
        noise = torch.randn(self.mean.shape, generator=generator).to(self.mean.device)
        return torch.addcmul(self.mean, (0.5 * self.log_variance).exp(), noise)


def to_blocks(frames: Tensor) -> Tensor:
    """uint8 (N, 5, H, W, 3) to float (N, h, w, 960), in units of full scale around mid-grey."""
    return tiled(frames).float().div_(255).sub_(0.5)


def to_components(frames: Tensor, basis: Tensor) -> Tensor:
    """uint8 (N, 5, H, W, 3) to (N, h, w, components), through a (960, components) matrix."""
    scaled = basis / 255
    bands = frames.split(BLOCK * band_rows(frames, frames.shape[3] // BLOCK), 2)
    return torch.cat([tiled(band).float().sub_(127.5) @ scaled for band in bands], 1)


def to_frames(components: Tensor, basis: Tensor) -> Tensor:
    """(N, h, w, components) to uint8 (N, 5, H, W, 3), through a (960, components) matrix."""
    scaled, bands = basis.T * 255, components.split(band_rows(basis, components.shape[2]), 1)
    # torch gets from float to byte three times as fast by way of int.
    blocks = ((band @ scaled).add_(128).clamp_(0, 255).int().byte() for band in bands)
    return torch.cat([from_blocks(band) for band in blocks], 2)


def tiled(frames: Tensor) -> Tensor:
    """(N, 5, H, W, 3) to (N, h, w, 960), keeping type and units."""
    n, t, height, width, _ = frames.shape
    tiles = frames.reshape(n, t, height // BLOCK, BLOCK, width // BLOCK, BLOCK * 3)
    return tiles.permute(0, 2, 4, 1, 3, 5).flatten(3)


def from_blocks(blocks: Tensor) -> Tensor:
    """The inverse of `tiled`."""
    n, h, w, _ = blocks.shape
    tiles = blocks.reshape(n, h, w, CHUNK_FRAMES, BLOCK, BLOCK * 3).permute(0, 3, 1, 4, 2, 5)
    return tiles.reshape(n, CHUNK_FRAMES, h * BLOCK, w * BLOCK, 3)


def to_symbols(latent: Tensor) -> Tensor:
    """(N, h, w, 32) to (N, symbols), in the order of transmission."""
    return latent.permute(0, 3, 1, 2).flatten(1)


def from_symbols(symbols: Tensor, grid: tuple[int, int]) -> Tensor:
    """(N, symbols) to (N, h, w, 32)."""
    return symbols.reshape(-1, SYMBOLS_PER_BLOCK, *grid).permute(0, 2, 3, 1).contiguous()


def convolve(convolution: nn.Module, features: Tensor) -> Tensor:
    """Applies a 2-D convolution to channels-last features."""
    result: Tensor = convolution(features.permute(0, 3, 1, 2))
    return result.permute(0, 2, 3, 1)


def zeroed(layer: nn.Linear) -> nn.Linear:
    """A last layer that starts at zero, so that training starts from the linear path."""
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class GatedBlock(nn.Module):
    """Mixes each block with its eight neighbours, and gates half the result by the other half.

    Only the gate is normalized, so the block acts as a linear transform chosen by the content.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.expand = nn.Linear(width, 2 * width)
        self.spatial = nn.Conv2d(2 * width, 2 * width, 3, padding=1, groups=2 * width)
        self.project = nn.Linear(width, width)
        with torch.no_grad():
            self.spatial.weight.mul_(0.5)[:, :, 1, 1] += 1

    def forward(self, features: Tensor) -> Tensor:
        return in_bands(self._mixed, features, reach=1)

    def _mixed(self, features: Tensor) -> Tensor:
        value, gate = convolve(self.spatial, self.expand(features)).chunk(2, -1)
        update: Tensor = self.project(value * torch.sigmoid(2 * self.norm(gate)))
        return features + update


def residual_network(inputs: int, width: int, depth: int, outputs: int) -> nn.Sequential:
    blocks = (GatedBlock(width) for _ in range(depth))
    return Branch(nn.Linear(inputs, width), *blocks, zeroed(nn.Linear(width, outputs)))


class BlockCodec(nn.Module, ABC):
    """SemCovert's Semantic Encoder and Semantic Decoder (section IV-A)."""

    basis: Tensor
    """(960, components): orthonormal."""

    @abstractmethod
    def encode_components(self, components: Tensor) -> Posterior:
        """(N, h, w, components) to the posterior over the latent."""

    @abstractmethod
    def decode_components(self, latent: Tensor, noise_variance: Tensor) -> Tensor:
        """A noisy latent to components. The variance, in the latent's units, broadcasts to it."""

    def encode(self, frames: Tensor) -> Posterior:
        """uint8 (N, 5, H, W, 3), with H and W multiples of 8, to the posterior."""
        return self.encode_components(to_components(frames, self.basis))

    def decode(self, latent: Tensor, noise_variance: Tensor) -> Tensor:
        """A noisy latent to uint8 (N, 5, H, W, 3)."""
        return to_frames(self.decode_components(latent, noise_variance), self.basis)


class GridCodec(BlockCodec):
    """Its basis is the principal components of the training blocks."""

    WEIGHTS: ClassVar[str] = "grid"

    spread: Tensor
    """(components,): their standard deviations, √λ."""

    def __init__(self, config: GridConfig) -> None:
        super().__init__()
        self.config = config
        self.register_buffer("basis", torch.zeros(BLOCK_VALUES, config.components))
        self.register_buffer("spread", torch.ones(config.components))
        self.encoder = residual_network(
            config.components, config.encoder_width, config.encoder_depth, 2 * SYMBOLS_PER_BLOCK
        )
        self.decoder = residual_network(
            2 * SYMBOLS_PER_BLOCK, config.decoder_width, config.decoder_depth, config.components
        )

    @classmethod
    def load(cls, weights: Weights) -> Self:
        return weights.load(cls.WEIGHTS, lambda config: cls(GridConfig(**config)))

    @property
    def gain(self) -> Tensor:
        """(32,): λ^(−1/4), the best linear power allocation, scaled to a mean power of 1."""
        sent = self.spread[:SYMBOLS_PER_BLOCK]
        return (sent * sent.mean()).rsqrt()

    @property
    def symbol_spread(self) -> Tensor:
        """(32,): each symbol's standard deviation under the linear code."""
        return self.gain * self.spread[:SYMBOLS_PER_BLOCK]

    @property
    def input_scale(self) -> Tensor:
        """(components,): what the encoder's inputs are divided by."""
        return self.spread + self.spread[SYMBOLS_PER_BLOCK]

    @property
    def output_scale(self) -> Tensor:
        """(components,): what the decoder's outputs are multiplied by."""
        return self.spread.clamp(max=self.spread[8])

    def encode_components(self, components: Tensor) -> Posterior:
        outputs = self.encoder(components / self.input_scale)
        return self._posterior(components[..., :SYMBOLS_PER_BLOCK], outputs)

    def decode_components(self, latent: Tensor, noise_variance: Tensor) -> Tensor:
        linear, inputs = self._wiener(latent, noise_variance)
        linear = F.pad(linear, (0, self.config.components - SYMBOLS_PER_BLOCK))
        result: Tensor = linear + self.decoder(inputs) * self.output_scale
        return result

    def encode(self, frames: Tensor) -> Posterior:
        """Folds the encoder's first layer into the basis, which halves the largest product."""
        first, sent = cast(nn.Linear, self.encoder[0]), self.basis[:, :SYMBOLS_PER_BLOCK]
        folded = torch.cat([sent, self.basis @ (first.weight / self.input_scale).T], 1)
        leading, features = to_components(frames, folded).tensor_split([SYMBOLS_PER_BLOCK], -1)
        return self._posterior(leading, self.encoder[1:](features + first.bias))

    def decode(self, latent: Tensor, noise_variance: Tensor) -> Tensor:
        """Folds the decoder's last layer into the basis, likewise."""
        last, sent = cast(nn.Linear, self.decoder[-1]), self.basis[:, :SYMBOLS_PER_BLOCK]
        affine = torch.cat([last.weight, last.bias[:, None]], 1) * self.output_scale[:, None]
        linear, inputs = self._wiener(latent, noise_variance)
        features = [linear, self.decoder[:-1](inputs), torch.ones_like(linear[..., :1])]
        return to_frames(torch.cat(features, -1), torch.cat([sent, self.basis @ affine], 1))

    def _posterior(self, leading: Tensor, outputs: Tensor) -> Posterior:
        correction, log_variance = outputs.chunk(2, -1)
        return Posterior(leading * self.gain + 0.3 * correction, (log_variance - 8).clamp(-16, 4))

    def _wiener(self, latent: Tensor, noise_variance: Tensor) -> tuple[Tensor, Tensor]:
        """The linear estimate of the leading components, and the decoder's inputs."""
        power = self.symbol_spread.square()
        shrunk = latent * (power / (power + noise_variance))
        level = (0.25 * (noise_variance + 1e-4).log() + 1).expand_as(latent)
        return shrunk / self.gain, torch.cat([shrunk / self.symbol_spread, level], -1)
