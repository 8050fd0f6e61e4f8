"""The three stages: a warm-up, the search for two paths, and retraining with those paths."""

import copy
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import SGD, Adam, AdamW, Optimizer

from covertlink.shared.schemes.dualpath.encoder import Encoder, Features
from covertlink.shared.training.dualpath.batches import Batch, draw_batch
from covertlink.shared.training.dualpath.imagenet import load_imagenet
from covertlink.shared.training.dualpath.matching import match_paths
from covertlink.shared.training.dualpath.objective import Losses, System
from covertlink.shared.training.dualpath.policy import Policy
from covertlink.shared.training.dualpath.recipes import DualPathRecipe
from covertlink.shared.training.dualpath.scenes import Scenes
from covertlink.shared.training.loop import Draws, Progress, Recipe, optimize
from covertlink.shared.weights.initial import seeded

JUDGING_BATCHES = 4


class Trainer:
    """Each stage has its own checkpoint in `work`. A tenth of the scenes is kept for judging."""

    def __init__(
        self,
        recipe: DualPathRecipe,
        scenes: Scenes,
        work: Path,
        device: torch.device,
        progress: Progress,
    ) -> None:
        self.recipe, self.work, self.device, self.progress = recipe, work, device, progress
        self.scenes, self.held_out = scenes.split()
        self.policy = Policy(recipe.policy_bias).to(device)
        self.searches = recipe.method == "gated" and recipe.policy_steps > 0
        self._done = 0
        self._total = recipe.warm_up.steps + recipe.policy_steps + recipe.retrained * recipe.steps

    def train(self) -> System:
        recipe, system = self.recipe, self._warmed_up()
        if recipe.method != "gated":
            return self._retrained(system, system.encoder.gates, 0, recipe.policy_steps)
        if self.searches:
            self._search(system)
        rng = np.random.default_rng([recipe.seed, 3])
        likeliest = [self.policy.hard_gates(None)] if self.searches else []
        drawn = [self.policy.hard_gates(rng) for _ in range(recipe.architectures - len(likeliest))]
        best = sorted(likeliest + drawn, key=lambda gates: self._judge(system, gates))
        finalists = (
            self._retrained(copy.deepcopy(system), gates, rank)
            for rank, gates in enumerate(best[: recipe.retrained])
        )
        return min(finalists, key=lambda finalist: self._judge(finalist, finalist.encoder.gates))

    def _warmed_up(self) -> System:
        recipe, first = self.recipe, self.recipe.warm_up
        with seeded(first.seed):
            system = System(first, self.scenes)
        if first.pretrained:
            load_imagenet(system.encoder.features.resnet)
        system.to(self.device)
        self._run(
            "warm-up",
            first,
            system,
            [self._optimizer(system, 1)],
            lambda batch, draws: system.warm_up_losses(batch, draws.generator),
        )
        # The recipe's own kind of encoder takes over, each of its parts starting as a copy.
        encoder = Encoder(first.encoder.model_copy(update={"method": recipe.method}))
        for part in encoder.children():
            if isinstance(part, Features):
                part.load_state_dict(system.encoder.features.state_dict())
        encoder.norm.load_state_dict(system.encoder.norm.state_dict())
        system.encoder = encoder.to(self.device)
        return system

    def _search(self, system: System) -> None:
        recipe, policy = self.recipe, self.policy

        def losses(batch: Batch, draws: Draws) -> Losses:
            first, last = recipe.temperatures
            temperature = first * (last / first) ** (draws.step / recipe.policy_steps)
            gates = policy.soft_gates(temperature, draws.rng)
            total, figures = system.losses(recipe, batch, draws.generator, gates)
            total = total + recipe.weights.sparsity * gates.sum()
            return total + recipe.weights.sharing * policy.divergence(), figures

        optimizers = [
            self._optimizer(system, recipe.rate_share),
            Adam(policy.parameters(), recipe.policy_learning_rate),
        ]
        stage = recipe.model_copy(update={"steps": recipe.policy_steps, "seed": recipe.seed + 1})
        self._run("policy", stage, nn.ModuleList([system, policy]), optimizers, losses)

    def _retrained(self, system: System, gates: Tensor, rank: int, extra: int = 0) -> System:
        recipe = self.recipe
        system.encoder.fix(gates)
        self._run(
            f"retraining-{rank}",
            recipe.model_copy(update={"steps": recipe.steps + extra, "seed": recipe.seed + 2}),
            system,
            [self._optimizer(system, recipe.rate_share)],
            lambda batch, draws: system.losses(recipe, batch, draws.generator),
        )
        if recipe.matched:
            match_paths(system.encoder, self.scenes)
        return system

    @torch.no_grad()
    def _judge(self, system: System, gates: Tensor) -> float:
        """The paper's objective on the held-out scenes."""
        recipe, totals = self.recipe, []
        for step in range(JUDGING_BATCHES):
            draws = Draws.at(recipe.seed, step)
            batch = draw_batch(self.held_out, recipe.warm_up.batch, draws.rng, self.device)
            totals.append(float(system.eval().losses(recipe, batch, draws.generator, gates)[0]))
        return float(np.mean(totals)) + recipe.weights.sparsity * int(gates.sum())

    def _optimizer(self, system: System, share: float) -> Optimizer:
        first = self.recipe.warm_up
        frozen = ("stem.", *(f"blocks.{block}." for block in range(first.frozen_blocks)))
        parts = [(name.partition("resnet.")[2], value) for name, value in system.named_parameters()]
        resnet = [value for name, value in parts if name and not name.startswith(frozen)]
        rest = [value for name, value in parts if not name]
        rates = [
            {"params": resnet, "lr": share * first.resnet_learning_rate},
            {"params": rest, "lr": share * first.learning_rate},
        ]
        if first.optimizer == "sgd":
            return SGD(rates, momentum=0.9, weight_decay=1e-4)
        return AdamW(rates, betas=(0.9, 0.98), weight_decay=0.05, fused=True)

    def _run(
        self,
        name: str,
        stage: Recipe,
        trained: nn.Module,
        optimizers: list[Optimizer],
        losses: Callable[[Batch, Draws], Losses],
    ) -> None:
        def loss(draws: Draws) -> Losses:
            batch = draw_batch(self.scenes, self.recipe.warm_up.batch, draws.rng, self.device)
            with seeded(int(draws.rng.integers(2**63))):  # For dropout.
                return losses(batch, draws)

        def report(step: int, _: int, figures: dict[str, float]) -> None:
            self.progress(self._done + step, self._total, figures)

        optimize(trained, optimizers, loss, stage, self.work / f"dualpath-{name}.pt", report)
        self._done += stage.steps
