"""The resumable loop that the codec and scheme trainers share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from pydantic import BaseModel, PositiveInt
from pytorch_optimizer import SOAP
from torch import Tensor, nn

from covertlink.shared.errors import InputError

CHECKPOINT_VERSION = 1
CHECKPOINT_EVERY = 200

Progress = Callable[[int, int, dict[str, float]], None]
"""Told the steps done, the steps in all, and the latest figures."""


class Recipe(BaseModel, frozen=True):
    steps: PositiveInt
    batch: PositiveInt = 16
    crop: PositiveInt = 96
    seed: int = 0


@dataclass(frozen=True)
class Draws:
    """One step's randomness. It follows from the seed and the step, so a resumed run matches."""

    rng: np.random.Generator
    generator: torch.Generator

    @classmethod
    def at(cls, seed: int, step: int) -> "Draws":
        rng = np.random.default_rng([seed, step])
        return cls(rng, torch.Generator().manual_seed(int(rng.integers(2**63))))


def optimize(
    groups: Sequence[tuple[nn.Module, float]],
    loss: Callable[[Draws], tuple[Tensor, dict[str, float]]],
    recipe: Recipe,
    checkpoint: Path,
    progress: Progress,
) -> None:
    """Trains each module at its own learning rate, going on from `checkpoint` if it exists.

    SOAP (Adam in the eigenbasis of Shampoo's preconditioner), with a warm-up and a linear decay.
    """
    modules = nn.ModuleList(module for module, _ in groups).train().requires_grad_(True)
    optimizer = SOAP(
        [{"params": list(module.parameters()), "lr": rate} for module, rate in groups],
        betas=(0.95, 0.99),
        weight_decay=0.01,
        precondition_frequency=40,
    )
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=next(modules.parameters()).device)
        if (saved["version"], saved["recipe"]) != (CHECKPOINT_VERSION, recipe.model_dump()):
            raise InputError(
                f"{checkpoint} is from other settings: repeat them, or use a new --out."
            )
        modules.load_state_dict(saved["modules"])
        optimizer.load_state_dict(saved["optimizer"])
        done = saved["step"]
    for step in range(done + 1, recipe.steps + 1):
        share = min(step / 100, 1, (recipe.steps + 1 - step) / (0.7 * recipe.steps))
        for group, (_, rate) in zip(optimizer.param_groups, groups, strict=True):
            group["lr"] = rate * share
        total, figures = loss(Draws.at(recipe.seed, step))
        optimizer.zero_grad()
        torch.autograd.backward(total)
        for module in modules:
            nn.utils.clip_grad_norm_(module.parameters(), 1.0, error_if_nonfinite=True)
        optimizer.step()
        if step % CHECKPOINT_EVERY == 0 or step == recipe.steps:
            state = {"modules": modules.state_dict(), "optimizer": optimizer.state_dict()}
            about = {"version": CHECKPOINT_VERSION, "recipe": recipe.model_dump(), "step": step}
            torch.save(state | about, checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
        progress(step, recipe.steps, figures)
    modules.eval().requires_grad_(False)
