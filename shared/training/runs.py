"""A training run from folders to weights with their cards."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from covertlink.shared.codecs.adaptive.model import AdaptiveModel
from covertlink.shared.codecs.grid import GridCodec
from covertlink.shared.errors import InputError
from covertlink.shared.media.datasets import paper_training_clips
from covertlink.shared.schemes.semcovert.codec import (
    PaperCodec,
    ScreenedCodec,
    load_codec,
    weights_name,
)
from covertlink.shared.schemes.semcovert.networks import CovertNetworks
from covertlink.shared.training import ranks
from covertlink.shared.training.adaptive import AdaptiveRecipe, train_adaptive, unfitted
from covertlink.shared.training.codec import CodecRecipe, linear, train_codec
from covertlink.shared.training.crops import Crops
from covertlink.shared.training.growth import deepen
from covertlink.shared.training.loop import CropRecipe, Progress
from covertlink.shared.training.semcovert import (
    SemCovertRecipe,
    fresh_networks,
    train_semcovert,
    with_screen,
)
from covertlink.shared.training.validation import validate
from covertlink.shared.weights.initial import seeded
from covertlink.shared.weights.store import Card, Weights, halved, save


@dataclass(frozen=True)
class TrainingRun:
    """Checkpoints and decoded clips go in OUT/work, which can be deleted afterwards."""

    data: list[Path]
    val: Path | None
    out: Path
    command: str
    device: torch.device
    progress: Progress

    def grid(self, recipe: CodecRecipe, start: Path | None = None) -> dict[str, float]:
        """Fine-tuning starts from the weights in `start`, or the shipped ones."""
        crops, checkpoint = self._prepare(GridCodec.WEIGHTS, recipe)
        with seeded(recipe.seed):
            codec = GridCodec.load(Weights(start)) if recipe.fine_tune else linear(recipe, crops)
            deepen(codec, recipe.model.encoder_depth, recipe.model.decoder_depth)
        train_codec(recipe, codec.to(self.device), crops, checkpoint, self.progress)
        return self._finish("keyed", "grid", crops, {codec.WEIGHTS: codec})

    def adaptive(self, recipe: AdaptiveRecipe, start: Path | None = None) -> dict[str, float]:
        crops, checkpoint = self._prepare(AdaptiveModel.WEIGHTS, recipe)
        with seeded(recipe.seed):
            weights = Weights(start)
            codec = AdaptiveModel.load(weights) if recipe.fine_tune else unfitted(recipe, crops)
        train_adaptive(recipe, codec.to(self.device), crops, checkpoint, self.progress)
        return self._finish("keyed", "adaptive", crops, {codec.WEIGHTS: codec})

    def semcovert(
        self, recipe: SemCovertRecipe, start: Path | None, backbone: str | None = None
    ) -> dict[str, float]:
        """Starts from the weights in `start` or the shipped ones; or from a Wan VAE `backbone`."""
        weights, name = Weights(start), PaperCodec.NAME if backbone else ScreenedCodec.NAME
        names = weights_name(name, "public"), weights_name(name, "covert")
        chosen = paper_training_clips if recipe.paper_split else list
        crops, checkpoint = self._prepare(names[0], recipe, chosen)
        if recipe.fine_tune:
            codec, covert = load_codec(weights, name), CovertNetworks.load(weights, name)
            if isinstance(codec, ScreenedCodec):
                with seeded(recipe.seed):
                    deepen(codec, *recipe.codec_depths)
        else:
            grid = GridCodec.load(weights)
            codec = PaperCodec.pretrained(backbone) if backbone else with_screen(grid, recipe.seed)
            covert = fresh_networks(codec, recipe)
        codec, covert = codec.to(self.device), covert.to(self.device)
        train_semcovert(recipe, codec, covert, crops, checkpoint, self.progress)
        return self._finish("semcovert", name, crops, {names[0]: codec, names[1]: covert})

    def checkpoint(self, name: str, stage: str | None = None) -> Path:
        """Refuses to replace weights that did not come from it."""
        checkpoint = self.out / "work" / f"{stage or name}.pt"
        if (self.out / f"{name}.safetensors").exists() and not checkpoint.exists():
            raise InputError(f"{self.out} has {name} weights from another run: use a new --out.")
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        return checkpoint

    def _prepare(
        self, name: str, recipe: CropRecipe, chosen: Callable[[list[Path]], list[Path]] = list
    ) -> tuple[Crops, Path]:
        checkpoint, cache = self.checkpoint(name), self.out / "work" / "clips"
        crops = Crops(self.data, cache, recipe.crop, recipe.natural, chosen, recipe.sharp_share)
        return crops, checkpoint

    def _finish(
        self, scheme: str, codec: str, crops: Crops, models: dict[str, Any]
    ) -> dict[str, float]:
        """Stores the models, each tied to those before it. Their scores are as they were stored."""

        def store(scores: dict[str, float]) -> None:
            card = Card(config={}, data=crops.description, command=self.command, scores=scores)
            for name, model in models.items():
                card.config = model.config.model_dump()
                sha256 = save(self.out, name, halved(model), card).sha256
                card.trained_with = card.trained_with | {name: sha256}

        if ranks.LEADS:
            store({})
        if not (self.val and ranks.LEADS):
            return {}
        store(scores := validate(scheme, codec, Weights(self.out, self.device), self.val))
        return scores
