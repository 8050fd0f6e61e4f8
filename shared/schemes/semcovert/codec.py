"""SemCovert's public codecs: `grid` or `wan`, fine-tuned beside the hiding model."""

import torch
from torch import Tensor, nn

from covertlink.shared.codecs.grid import GatedBlock, GridCodec, GridConfig, zeroed
from covertlink.shared.codecs.wan import WanCodec, WanConfig
from covertlink.shared.errors import InputError
from covertlink.shared.link.geometry import SYMBOLS_PER_BLOCK
from covertlink.shared.weights.store import Weights

SCREEN_WIDTH = 32
STRONG, WEAK = 17, 15
"""How a block's 32 symbols start out divided between the cover and a secret."""


class ScreenedCodec(GridCodec):
    """A `grid` codec whose decoder also estimates interference, and treats it as noise.

    One decoder must show the cover whether or not the weak symbols hold something else. The
    screen learns that from reconstruction error alone; it is never told which chunks hide.
    """

    NAME = "grid"
    WEIGHTS = "semcovert-public"

    def __init__(self, config: GridConfig) -> None:
        super().__init__(config)
        self.screen = nn.Sequential(
            nn.Linear(SYMBOLS_PER_BLOCK + 1, SCREEN_WIDTH),
            GatedBlock(SCREEN_WIDTH),
            nn.Linear(SCREEN_WIDTH, SCREEN_WIDTH),
            nn.GELU(),
            zeroed(nn.Linear(SCREEN_WIDTH, 1)),
        )
        self.log_interference = nn.Parameter(torch.tensor([-12.0] * STRONG + [2.5] * WEAK))

    def screened(self, latent: Tensor, noise_variance: Tensor) -> Tensor:
        """(N, 1, 1, 32): the channel's (N, 1, 1, 1) noise variance plus the interference."""
        level = (0.25 * (noise_variance + 1e-4).log() + 1).expand_as(latent[..., :1])
        evidence = self.screen(torch.cat([latent / self.symbol_spread, level], -1))
        clean = torch.sigmoid(-4 * evidence.mean((1, 2), keepdim=True))
        return noise_variance + (self.log_interference - 12 * clean).exp()


class PaperCodec(WanCodec):
    """As in the paper, it has no screen."""

    NAME = "wan"

    def screened(self, latent: Tensor, noise_variance: Tensor) -> Tensor:
        return noise_variance


PublicCodec = ScreenedCodec | PaperCodec


def weights_name(codec: str, part: str) -> str:
    """`part` is "public" or "covert"."""
    return f"semcovert-{part}" if codec == ScreenedCodec.NAME else f"semcovert-{codec}-{part}"


def load_codec(weights: Weights, codec: str) -> PublicCodec:
    if codec == ScreenedCodec.NAME:
        return ScreenedCodec.load(weights)
    if not weights.has(name := weights_name(PaperCodec.NAME, "public")):
        raise InputError(
            "No hider has been trained for codec=wan. Make one with `covertlink train semcovert "
            "--codec wan --preset paper --data UCF101 --out runs`, and use the weights in runs."
        )
    return weights.load(name, lambda config: PaperCodec(WanConfig(**config)))
