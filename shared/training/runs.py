"""A training run from folders to weights with their cards."""

from dataclasses import dataclass
from pathlib import Path

import torch

from covertlink.shared.codecs.grid import GridCodec
from covertlink.shared.errors import InputError
from covertlink.shared.schemes.semcovert.codec import ScreenedCodec
from covertlink.shared.schemes.semcovert.networks import CovertNetworks
from covertlink.shared.training.codec import CodecRecipe, train_codec
from covertlink.shared.training.crops import Crops
from covertlink.shared.training.loop import CropRecipe, Progress
from covertlink.shared.training.semcovert import SemCovertRecipe, start_from, train_semcovert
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

    def grid(self, recipe: CodecRecipe) -> dict[str, float]:
        crops, checkpoint = self._prepare(GridCodec.WEIGHTS, recipe)
        codec = train_codec(recipe, crops, checkpoint, self.device, self.progress)
        card = Card(config=codec.config.model_dump(), data=crops.description, command=self.command)
        save(self.out, codec.WEIGHTS, halved(codec), card)
        return self._score("keyed", {codec.WEIGHTS: codec})

    def semcovert(self, recipe: SemCovertRecipe, start: Path | None) -> dict[str, float]:
        """Starts from the weights in `start`, or the shipped ones."""
        weights = Weights(start)
        if recipe.fine_tune:
            codec, covert = ScreenedCodec.load(weights), CovertNetworks.load(weights)
            with seeded(recipe.seed):
                codec.deepen(*recipe.codec_depths)
        else:
            codec, covert = start_from(GridCodec.load(weights), recipe)
        crops, checkpoint = self._prepare(ScreenedCodec.WEIGHTS, recipe)
        codec, covert = codec.to(self.device), covert.to(self.device)
        train_semcovert(recipe, codec, covert, crops, checkpoint, self.progress)
        card = Card(config=codec.config.model_dump(), data=crops.description, command=self.command)
        public = save(self.out, codec.WEIGHTS, halved(codec), card)
        card.config, card.trained_with = covert.config.model_dump(), {codec.WEIGHTS: public.sha256}
        save(self.out, covert.WEIGHTS, halved(covert), card)
        return self._score("semcovert", {codec.WEIGHTS: codec, covert.WEIGHTS: covert})

    def checkpoint(self, name: str, stage: str | None = None) -> Path:
        """Refuses to replace weights that did not come from it."""
        checkpoint = self.out / "work" / f"{stage or name}.pt"
        if (self.out / f"{name}.safetensors").exists() and not checkpoint.exists():
            raise InputError(f"{self.out} has {name} weights from another run: use a new --out.")
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        return checkpoint

    def _prepare(self, name: str, recipe: CropRecipe) -> tuple[Crops, Path]:
        checkpoint = self.checkpoint(name)
        return Crops(
            self.data, self.out / "work" / "clips", recipe.crop, recipe.natural
        ), checkpoint

    def _score(self, scheme: str, models: dict[str, torch.nn.Module]) -> dict[str, float]:
        """Scores the weights as they were stored, and writes that on their cards."""
        if self.val is None:
            return {}
        stored = Weights(self.out, self.device)
        scores = validate(scheme, stored, self.val)
        for name, model in models.items():
            save(
                self.out,
                name,
                halved(model),
                stored.card(name).model_copy(update={"scores": scores}),
            )
        return scores
