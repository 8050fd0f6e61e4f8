"""The `wan` codec: the Wan 2.1 VAE, which is the SemCovert paper's backbone."""

import threading
from typing import Any, Self

import torch
from pydantic import BaseModel
from torch import Tensor

from covertlink.shared.codecs.grid import BLOCK_VALUES, BlockCodec, Posterior, from_blocks, tiled
from covertlink.shared.errors import InputError, extra
from covertlink.shared.weights.precision import mixed_precision

REPOSITORY = "Wan-AI/Wan2.1-T2V-1.3B-Diffusers"
_ONE_AT_A_TIME = threading.Lock()
"""The VAE keeps its cache of past frames on the module, where calls at once would mix them."""


class WanConfig(BaseModel, frozen=True):
    vae: dict[str, Any] = {}
    """diffusers' own configuration. Empty, it is that of the published model."""


class WanCodec(BlockCodec):
    """Its components are the pixels themselves, and its latent is standardized."""

    def __init__(self, config: WanConfig) -> None:
        super().__init__()
        self.config = config
        self.vae = extra("diffusers", "wan").AutoencoderKLWan.from_config(config.vae)
        self.register_buffer("basis", torch.eye(BLOCK_VALUES), persistent=False)

    @classmethod
    def pretrained(cls, source: str) -> Self:
        """From a repository on the hub or a folder, with the VAE at its top or under vae/."""
        for subfolder in ("vae", None):
            try:
                kind = extra("diffusers", "wan").AutoencoderKLWan
                vae = kind.from_pretrained(source, subfolder=subfolder, low_cpu_mem_usage=False)
            except OSError as error:
                fault = error
                continue
            codec = cls(WanConfig(vae={k: v for k, v in vae.config.items() if k[0] != "_"}))
            codec.vae = vae
            return codec
        raise InputError(f"The Wan VAE does not load from {source}: {fault}")

    def encode_components(self, components: Tensor) -> Posterior:
        with _ONE_AT_A_TIME, mixed_precision(components.device):
            found = self.vae.encode(2 * from_blocks(components).movedim(-1, 1)).latent_dist
        mean, log_variance = (x.flatten(1, 2).movedim(1, -1) for x in (found.mean, found.logvar))
        centre, spread = self._statistics()
        return Posterior((mean - centre) / spread, log_variance - 2 * spread.log())

    def decode_components(self, latent: Tensor, noise_variance: Tensor) -> Tensor:
        centre, spread = self._statistics()
        planes = (latent * spread + centre).movedim(-1, 1).unflatten(1, (-1, 2))
        with _ONE_AT_A_TIME, mixed_precision(latent.device):
            frames = self.vae.decode(planes).sample
        return tiled(frames.float().movedim(1, -1) / 2)

    def _statistics(self) -> Tensor:
        """(2, 32): each symbol's mean, and its standard deviation."""
        config = self.vae.config
        both = self.basis.new_tensor([config.latents_mean, config.latents_std])
        return both.repeat_interleave(2, 1)
