"""The analog part of the `adaptive` codec, on batches of principal components.

Each block sends three base components, which need no side information, and then its detail in the
basis and at the length that the plan gives it. Every value is scaled by its spread^(−1/2).
"""

import math
from functools import lru_cache
from typing import ClassVar, NamedTuple, Self

import torch
from pydantic import BaseModel
from torch import Tensor, nn

from covertlink.shared.codecs.adaptive.bank import LENGTHS, LONGEST, Bank, Plan
from covertlink.shared.codecs.grid import BLOCK_VALUES, residual_network
from covertlink.shared.weights.store import Weights

BASE = 3
HINTS = 3


class AdaptiveConfig(BaseModel, frozen=True):
    components: int = 352
    bases: int = 64
    decoder_width: int = 160
    decoder_depth: int = 4


class Analog(NamedTuple):
    """Symbols before power normalization, or the variance of the noise on them."""

    base: Tensor
    """(N, 3, h, w); as a variance, (N, 1, 1, 1)."""
    detail: Tensor
    """(N, blocks, 128), with zeros where nothing is sent."""


@lru_cache(maxsize=16)
def _dct(size: int, device: torch.device) -> Tensor:
    """The orthonormal DCT-II, as a matrix."""
    with torch.inference_mode(False):
        index = torch.arange(size, device=device)
        matrix = torch.cos(math.pi / size * index[:, None] * (index + 0.5))
        return nn.functional.normalize(matrix, dim=1)


def filtered(planes: Tensor, response: Tensor) -> Tensor:
    """Multiplies the spectrum of (…, h, w) planes by `response`."""
    rows, columns = (_dct(size, planes.device) for size in planes.shape[-2:])
    return rows.T @ (rows @ planes @ columns.T * response) @ columns


def falloff(h: int, w: int, device: torch.device) -> Tensor:
    """(h, w): the 1/f amplitude spectrum of natural pictures."""
    rows, columns = (torch.arange(size, device=device) / size for size in (h, w))
    return 1 / (torch.hypot(rows[:, None], columns) + 0.25 / math.sqrt(h * w))


class AdaptiveModel(nn.Module):
    WEIGHTS: ClassVar[str] = "adaptive"

    basis: Tensor
    """(960, components): the principal components of the training blocks."""
    spread: Tensor
    base_spread: Tensor
    """(3, 1, 1): of the base planes' spectrum, over `falloff`."""
    level_spread: Tensor
    """(levels, 128): of a coefficient, over the root of the price."""
    basis_spread: Tensor
    """(bases, 128): each basis's factor on that."""
    rank: Tensor
    """(levels, 128) integers: the order of transmission, most important first."""

    def __init__(self, config: AdaptiveConfig) -> None:
        super().__init__()
        self.config = config
        self.register_buffer("basis", torch.zeros(BLOCK_VALUES, config.components))
        self.register_buffer("spread", torch.ones(config.components))
        self.register_buffer("base_spread", torch.ones(BASE, 1, 1))
        self.register_buffer("level_spread", torch.ones(len(LENGTHS), LONGEST))
        self.register_buffer("basis_spread", torch.ones(config.bases, LONGEST))
        self.register_buffer("rank", torch.zeros(len(LENGTHS), LONGEST, dtype=torch.int16))
        self.bank = Bank(config.bases, config.components - BASE)
        self.decoder = residual_network(
            config.components + HINTS, config.decoder_width, config.decoder_depth, config.components
        )

    @classmethod
    def load(cls, weights: Weights) -> Self:
        return weights.load(cls.WEIGHTS, lambda config: cls(AdaptiveConfig(**config)))

    def order(self, level: Tensor) -> Tensor:
        """For one chunk's (blocks,) levels: the flat indices of the detail that is sent."""
        indices = self.bank.sent.bool()[level].flatten().nonzero()[:, 0]
        ranks = self.rank[level[indices // LONGEST], indices % LONGEST]
        return indices[ranks.argsort(stable=True)]

    def encode(self, components: Tensor, budget: Tensor) -> tuple[Analog, Plan]:
        """(N, h, w, components), with (N,) symbols to spend on detail."""
        base, details = components[..., :BASE], components[..., BASE:].flatten(1, 2)
        plan = self.bank.plan(details, budget)
        detail = self.bank.analyse(details, plan) * self._spread(plan).rsqrt()
        planes = base.permute(0, 3, 1, 2)
        whitened = filtered(planes, self._base_spread(planes).rsqrt())
        return Analog(whitened, detail * self.bank.sent[plan.level]), plan

    def decode(self, noisy: Analog, noise: Analog, plan: Plan) -> Tensor:
        """A Wiener estimate, then the network's correction to whatever the symbols left open."""
        spread = self._base_spread(noisy.base)
        base = filtered(noisy.base, spread.sqrt() * spread / (spread + noise.base))
        spread = self._spread(plan)
        trust = spread / (spread + noise.detail) * self.bank.sent[plan.level]
        details = self.bank.synthesise(noisy.detail * trust * spread.sqrt(), plan)
        shape = len(base), *base.shape[2:], -1
        linear = torch.cat([base.permute(0, 2, 3, 1), details.view(shape)], -1)
        hints = torch.broadcast_tensors(
            0.25 * (noise.base + 1e-4).log() + 1,
            0.25 * plan.price.log()[..., None] + 1,
            plan.level.view(shape) / 8 - 1,
        )
        softened = linear / (self.spread + self.spread[32])
        correction = self.decoder(torch.cat([softened, *hints], -1))
        correction = correction * self.spread.clamp(max=self.spread[32])
        known = self.bank.analyse(correction[..., BASE:].flatten(1, 2), plan) * trust
        known = nn.functional.pad(self.bank.synthesise(known, plan).view(shape), (BASE, 0))
        result: Tensor = linear + correction - known
        return result

    def _spread(self, plan: Plan) -> Tensor:
        return self.level_spread[plan.level] * self.basis_spread[plan.basis] * plan.price.sqrt()

    def _base_spread(self, planes: Tensor) -> Tensor:
        return self.base_spread * falloff(planes.shape[-2], planes.shape[-1], planes.device)
