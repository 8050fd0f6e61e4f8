"""The resumable loop that the codec and scheme trainers share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from pydantic import BaseModel, PositiveInt
from pytorch_optimizer import SOAP
from torch import Tensor, nn
from torch.optim import Optimizer

from covertlink.shared.errors import InputError
from covertlink.shared.training import ranks

CHECKPOINT_VERSION = 1
CHECKPOINT_EVERY = 200

Progress = Callable[[int, int, dict[str, float]], None]
"""Told the steps done, the steps in all, and the latest figures."""


class Recipe(BaseModel, frozen=True):
    steps: PositiveInt
    seed: int = 0

    def cut_to(self, steps: int | None, seed: int) -> Self:
        return self.model_copy(update={"steps": steps or self.steps, "seed": seed})


class CropRecipe(Recipe, frozen=True):
    batch: PositiveInt = 16
    crop: PositiveInt = 96
    fine_tune: bool = False
    """Start from trained weights of the same model."""
    natural: bool = False
    """Keep crops as a camera would give them: upright, in their own colours, on the block grid."""
    sharp_share: float = 0
    """Crops that are shrunk and sped up, as most training clips are soft and slow."""
    compiled: bool = False
    """Run the networks through torch.compile, which needs a C++ compiler."""


@dataclass(frozen=True)
class Draws:
    """One step's randomness. It follows from the seed and the step, so a resumed run matches."""

    step: int
    rng: np.random.Generator
    generator: torch.Generator

    @classmethod
    def at(cls, seed: int, step: int, rank: int = 0) -> "Draws":
        rng = np.random.default_rng([seed, step, rank])
        return cls(step, rng, torch.Generator().manual_seed(int(rng.integers(2**63))))


def soap(groups: Sequence[tuple[nn.Module, float]]) -> tuple[nn.Module, list[Optimizer]]:
    """The modules as one, and SOAP (Adam in the eigenbasis of Shampoo's preconditioner) on them."""
    optimizer = SOAP(
        [{"params": list(module.parameters()), "lr": rate} for module, rate in groups],
        betas=(0.95, 0.99),
        weight_decay=0.01,
        precondition_frequency=40,
    )
    return nn.ModuleList(module for module, _ in groups), [optimizer]


def optimize(
    modules: nn.Module,
    optimizers: Sequence[Optimizer],
    loss: Callable[[Draws], tuple[Tensor, dict[str, float]]],
    recipe: Recipe,
    checkpoint: Path,
    progress: Progress,
) -> None:
    """Trains with a warm-up and a linear decay, going on from `checkpoint` if it exists.

    Parameters that no optimizer holds stay frozen. Under torchrun, each process draws a batch of
    its own, and the gradients are averaged.
    """
    modules.train().requires_grad_(False)
    for group in _groups(optimizers):
        for parameter in group["params"]:
            parameter.requires_grad_(True)
    rates = [group["lr"] for group in _groups(optimizers)]
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=next(modules.parameters()).device)
        if saved["version"] != CHECKPOINT_VERSION or type(recipe)(**saved["recipe"]) != recipe:
            raise InputError(
                f"{checkpoint} is from other settings: repeat them, or use a new --out."
            )
        if _shapes(saved["modules"]) != _shapes(modules.state_dict()):
            raise InputError(
                f"{checkpoint} started from other weights: give those as --weights, "
                "or use a new --out."
            )
        modules.load_state_dict(saved["modules"])
        for optimizer, state in zip(optimizers, saved["optimizers"], strict=False):
            optimizer.load_state_dict(state)
        done = saved["step"]
    for step in range(done + 1, recipe.steps + 1):
        rising = step / min(100, recipe.steps / 10)
        share = min(rising, 1, (recipe.steps + 1 - step) / (0.7 * recipe.steps))
        total, figures = loss(Draws.at(recipe.seed, step, ranks.RANK))
        modules.zero_grad()
        torch.autograd.backward(total)
        ranks.average(p.grad for p in modules.parameters() if p.grad is not None)
        for group, rate in zip(_groups(optimizers), rates, strict=True):
            group["lr"] = rate * share
            nn.utils.clip_grad_norm_(group["params"], 1.0, error_if_nonfinite=True)
        for optimizer in optimizers:
            optimizer.step()
        if step % CHECKPOINT_EVERY == 0 or step == recipe.steps:
            ranks.average(modules.buffers())
            unfinished = [each.state_dict() for each in optimizers if step < recipe.steps]
            state = {"modules": modules.state_dict(), "optimizers": unfinished}
            about = {"version": CHECKPOINT_VERSION, "recipe": recipe.model_dump(), "step": step}
            if ranks.LEADS:
                torch.save(state | about, checkpoint.with_suffix(".partial"))
                checkpoint.with_suffix(".partial").replace(checkpoint)
        progress(step, recipe.steps, figures)
    modules.eval().requires_grad_(False).zero_grad()


def _shapes(state: dict[str, Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in state.items()}


def _groups(optimizers: Sequence[Optimizer]) -> list[dict[str, Any]]:
    return [group for optimizer in optimizers for group in optimizer.param_groups]
