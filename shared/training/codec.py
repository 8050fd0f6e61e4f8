"""Trains the `grid` codec for every SNR at once."""

from functools import reduce
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from covertlink.shared.codecs.grid import GridCodec, GridConfig, to_blocks
from covertlink.shared.link.dither import Dither
from covertlink.shared.link.geometry import SYMBOLS_PER_BLOCK
from covertlink.shared.link.power import normalize
from covertlink.shared.link.snr import snr_db_of
from covertlink.shared.training import losses
from covertlink.shared.training.crops import Crops
from covertlink.shared.training.loop import CropRecipe, Draws, Progress, optimize, soap
from covertlink.shared.training.noise import awgn, draw_noise_variance
from covertlink.shared.training.precision import mixed_branches


class CodecRecipe(CropRecipe, frozen=True):
    model: GridConfig = GridConfig()
    """When fine-tuning, only its depths count: the codec grows to them."""
    learning_rate: float = 5e-3
    kl_weight: float = 0.002
    good_channel_share: float = 0.65
    dithered_share: float = 0.35
    """Samples whose tail is as noisy as on a `keyed` link."""
    erased_share: float = 0.15
    """Samples that lose their second half, which orders the symbols by importance."""
    basis_batches: int = 100


PRESETS = {
    "default": CodecRecipe(steps=14_000),
    "long": CodecRecipe(
        steps=2000,
        batch=12,
        crop=128,
        natural=True,
        sharp_share=0.15,
        compiled=True,
        fine_tune=True,
        model=GridConfig(encoder_depth=4, decoder_depth=6),
        learning_rate=2e-3,
        good_channel_share=0.4,
        erased_share=0.05,
    ),
    "tiny": CodecRecipe(
        steps=20,
        batch=4,
        crop=32,
        basis_batches=20,
        model=GridConfig(
            components=64, encoder_width=16, encoder_depth=1, decoder_width=16, decoder_depth=1
        ),
    ),
}


def _draw_noise(recipe: CodecRecipe, rng: np.random.Generator) -> Tensor:
    """(batch, 1, 1, 32): each symbol's noise variance, against unit signal power."""
    variance = draw_noise_variance(recipe.batch, rng, recipe.good_channel_share)
    variance = variance.repeat(1, 1, 1, SYMBOLS_PER_BLOCK)
    for sample, kind in zip(variance, rng.random(recipe.batch), strict=True):
        if kind < recipe.dithered_share:
            dither = Dither(SYMBOLS_PER_BLOCK, snr_db_of(float(sample[0, 0, 0])))
            sample[..., SYMBOLS_PER_BLOCK - dither.tail :] += dither.variance
        elif kind > 1 - recipe.erased_share:
            sample[..., SYMBOLS_PER_BLOCK // 2 :] = 30.0
    return variance


def principal_components(
    crops: Crops, batch: int, batches: int, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """The blocks' (960, 960) principal components, strongest first, and their spreads."""
    blocks = (to_blocks(crops.batch(batch, rng)).flatten(0, 2) for _ in range(batches))
    moment = reduce(torch.add, (rows.T @ rows / len(rows) for rows in blocks)) / batches
    values, vectors = torch.linalg.eigh(moment.double())
    return vectors.flip(1), values.flip(0).clamp_min(1e-6).sqrt()


def linear(recipe: CodecRecipe, crops: Crops) -> GridCodec:
    """The best linear code for these crops, with networks that add nothing yet."""
    codec, rng = GridCodec(recipe.model), Draws.at(recipe.seed, 0).rng
    basis, spread = principal_components(crops, recipe.batch, recipe.basis_batches, rng)
    codec.basis.copy_(basis[:, : recipe.model.components])
    codec.spread.copy_(spread[: recipe.model.components])
    return codec


def train_codec(
    recipe: CodecRecipe, codec: GridCodec, crops: Crops, checkpoint: Path, progress: Progress
) -> None:
    device = codec.basis.device

    def loss(draws: Draws) -> tuple[Tensor, dict[str, float]]:
        blocks = to_blocks(crops.batch(recipe.batch, draws.rng).to(device))
        components = blocks @ codec.basis
        posterior = codec.encode_components(components)
        signal, scale = normalize(posterior.sample(draws.generator))
        variance = _draw_noise(recipe, draws.rng).to(device)
        received = awgn(signal, variance, draws.generator) * scale
        predicted = codec.decode_components(received, variance * scale.square())
        error = losses.squared_error(predicted, components, blocks)
        total = losses.log_error(error) + recipe.kl_weight * losses.prior_kl(posterior)
        return total, {"psnr_db": losses.decibels(error)}

    with mixed_branches(codec.encoder, codec.decoder, compiled=recipe.compiled):
        optimize(*soap([(codec, recipe.learning_rate)]), loss, recipe, checkpoint, progress)
