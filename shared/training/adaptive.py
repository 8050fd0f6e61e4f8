"""Trains the `adaptive` codec: its bank of bases by Lloyd's method, then its decoder."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from covertlink.shared.codecs.adaptive.bank import LONGEST, Plan
from covertlink.shared.codecs.adaptive.model import (
    BASE,
    AdaptiveConfig,
    AdaptiveModel,
    Analog,
    falloff,
    filtered,
)
from covertlink.shared.codecs.grid import to_blocks, to_components
from covertlink.shared.link.dither import STEP_IN_SIGMAS
from covertlink.shared.link.geometry import SYMBOLS_PER_BLOCK
from covertlink.shared.training import losses
from covertlink.shared.training.codec import principal_components
from covertlink.shared.training.crops import Crops
from covertlink.shared.training.loop import CropRecipe, Draws, Progress, optimize, soap
from covertlink.shared.training.noise import awgn
from covertlink.shared.training.precision import mixed_branches

DETAIL_SYMBOLS = 25
"""About what a block has left, on average, after side information and base."""
ANALOG_POWER = 0.75
"""About what is left of a chunk's power after side information and dither."""


class AdaptiveRecipe(CropRecipe, frozen=True):
    model: AdaptiveConfig = AdaptiveConfig()
    learning_rate: float = 4e-3
    basis_batches: int = 100
    rounds: int = 70
    round_batches: int = 50
    dithered_share: float = 0.5
    lost_share: float = 0.03
    """Samples whose side information is lost."""


PRESETS = {
    "default": AdaptiveRecipe(steps=6000),
    "long": AdaptiveRecipe(
        steps=3500, rounds=25, fine_tune=True, sharp_share=0.4, compiled=True, learning_rate=2e-3
    ),
    "tiny": AdaptiveRecipe(
        steps=10,
        batch=4,
        crop=32,
        basis_batches=20,
        rounds=2,
        round_batches=8,
        model=AdaptiveConfig(components=160, bases=4, decoder_width=16, decoder_depth=1),
    ),
}


def _budgets(components: Tensor, rng: np.random.Generator) -> Tensor:
    """A crop is part of a frame, and gets more or less than its share."""
    count, h, w, _ = components.shape
    shares = torch.from_numpy(rng.lognormal(0, 0.25, count)).to(components.device)
    return (DETAIL_SYMBOLS * h * w * shares).long()


def _planned(
    model: AdaptiveModel, recipe: AdaptiveRecipe, crops: Crops, rng: np.random.Generator
) -> Iterator[tuple[Tensor, Tensor, Plan]]:
    """Base planes, details in units of the root of their price, and plans."""
    for _ in range(recipe.round_batches):
        components = to_components(
            crops.batch(recipe.batch, rng).to(model.basis.device), model.basis
        )
        details = components[..., BASE:].flatten(1, 2)
        plan = model.bank.plan(details, _budgets(components, rng))
        yield components[..., :BASE].permute(0, 3, 1, 2), details / plan.price.sqrt(), plan


def _seed_bank(model: AdaptiveModel, crops: Crops, rng: np.random.Generator) -> None:
    """Each basis starts as the principal components of one busy crop, blended with everyone's."""
    bases, prior = model.bank.bases, model.spread[BASE:].square().diag()
    rows = to_components(crops.batch(2 * len(bases), rng).to(bases.device), model.basis[:, BASE:])
    busiest = rows.square().sum((1, 2, 3)).topk(len(bases)).indices
    for basis, crop in zip(bases, rows[busiest].flatten(1, 2), strict=True):
        moment = crop.T @ crop
        blend = moment / moment.trace().clamp_min(1e-9) + prior / prior.trace()
        basis.copy_(torch.linalg.eigh(blend)[1].flip(1)[:, :LONGEST])


def _fit_bank(
    model: AdaptiveModel,
    recipe: AdaptiveRecipe,
    crops: Crops,
    rng: np.random.Generator,
    progress: Progress,
) -> None:
    """Plans some crops, then turns each direction towards the blocks that sent it.

    That is a step of orthogonal iteration, whose QR keeps the directions in order of use.
    """
    bank = model.bank
    pull = torch.zeros_like(bank.bases)
    for round in range(recipe.rounds):
        pull *= 0.85 if recipe.fine_tune or round >= 0.6 * recipe.rounds else 0.3
        for _, details, plan in _planned(model, recipe, crops, rng):
            # Flat crops and outliers count less.
            details = details / (1 + 2e-3 / plan.price).sqrt()
            details = details / (1 + details.square().sum(-1, keepdim=True) / 3000).sqrt()
            used = bank.analyse(details, plan) * (0.98 * bank.sent[plan.level] + 0.02)
            for index, total in enumerate(pull):
                total.addmm_(details[plan.basis == index].T, used[plan.basis == index])
        q, r = torch.linalg.qr(pull + 1e-3 * bank.bases)
        bank.bases.copy_(q * r.diagonal(dim1=1, dim2=2).sign()[:, None])
        progress(round + 1, recipe.rounds, {})


def _fit_spreads(
    model: AdaptiveModel, recipe: AdaptiveRecipe, crops: Crops, rng: np.random.Generator
) -> None:
    planes, details, plans = zip(*_planned(model, recipe, crops, rng), strict=True)
    plan, base = Plan(*map(torch.cat, zip(*plans, strict=True))), torch.cat(planes)
    flat = filtered(base, 1 / falloff(base.shape[2], base.shape[3], base.device))
    model.base_spread.copy_(flat.square().mean((2, 3)).sqrt().mean(0).view(-1, 1, 1))
    ordinary = (plan.price > 1e-3).expand(-1, plan.level.shape[1], 1)
    sent = (model.bank.sent[plan.level] * ordinary).flatten(0, 1)
    power = model.bank.analyse(torch.cat(details), plan).square().flatten(0, 1).clamp(max=3000)
    for table, index in ((model.level_spread, plan.level), (model.basis_spread, plan.basis)):
        total, count = (
            torch.ones_like(table).index_add_(0, index.flatten(), x) for x in (power * sent, sent)
        )
        table.copy_((total / count).sqrt())
        power = power / table[index.flatten()].square()
    model.rank.copy_((-model.level_spread).flatten().argsort().argsort().view_as(model.rank))


def _through_channel(
    model: AdaptiveModel, analog: Analog, plan: Plan, recipe: AdaptiveRecipe, draws: Draws
) -> tuple[Analog, Analog, Plan]:
    count, blocks = plan.level.shape
    energy = analog.base.square().sum((1, 2, 3)) + analog.detail.square().sum((1, 2))
    snr_db = draws.rng.triangular(12, 25, 32, count)
    lost = draws.rng.random(count) < recipe.lost_share
    snr_db[lost] = draws.rng.uniform(-5, 14, lost.sum())
    variance = energy / (ANALOG_POWER * SYMBOLS_PER_BLOCK * blocks)
    variance = variance * energy.new_tensor(10 ** (-snr_db / 10))
    noise = Analog(variance.view(-1, 1, 1, 1), variance.view(-1, 1, 1).repeat(1, blocks, LONGEST))
    for sample in np.flatnonzero(draws.rng.random(count) < recipe.dithered_share):
        order = model.order(plan.level[sample])
        noise.detail[sample].view(-1)[order[len(order) // 3 :]] *= 1 + STEP_IN_SIGMAS**2 / 12
    noisy = Analog(*(awgn(x, v, draws.generator) for x, v in zip(analog, noise, strict=True)))
    kept = torch.from_numpy(~lost).to(energy.device)
    plan = Plan(plan.basis, plan.level * kept[:, None], plan.price_step * kept)
    return noisy, noise, plan


def unfitted(recipe: AdaptiveRecipe, crops: Crops) -> AdaptiveModel:
    """A model with these crops' principal components, and first guesses at its bases."""
    model, rng = AdaptiveModel(recipe.model), Draws.at(recipe.seed, 0).rng
    basis, spread = principal_components(crops, recipe.batch, recipe.basis_batches, rng)
    model.basis.copy_(basis[:, : recipe.model.components])
    model.spread.copy_(spread[: recipe.model.components])
    _seed_bank(model, crops, rng)
    return model


def train_adaptive(
    recipe: AdaptiveRecipe, model: AdaptiveModel, crops: Crops, checkpoint: Path, progress: Progress
) -> None:
    device = model.basis.device
    if not checkpoint.exists():
        rng = Draws.at(recipe.seed, 0).rng
        _fit_bank(model, recipe, crops, rng, progress)
        _fit_spreads(model, recipe, crops, rng)

    def loss(draws: Draws) -> tuple[Tensor, dict[str, float]]:
        blocks = to_blocks(crops.batch(recipe.batch, draws.rng).to(device))
        components = blocks @ model.basis
        analog, plan = model.encode(components, _budgets(components, draws.rng))
        predicted = model.decode(*_through_channel(model, analog, plan, recipe, draws))
        error = losses.squared_error(predicted, components, blocks)
        return losses.log_error(error), {"psnr_db": losses.decibels(error)}

    with mixed_branches(model.decoder, compiled=recipe.compiled):
        optimize(*soap([(model, recipe.learning_rate)]), loss, recipe, checkpoint, progress)
