"""A training run from folders to weights with their cards."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from covertlink.shared.codecs.adaptive.model import AdaptiveModel
from covertlink.shared.codecs.grid import GridCodec
from covertlink.shared.errors import InputError
from covertlink.shared.media.datasets import paper_training_clips
from covertlink.shared.provenance import check_unchanged, folder_fingerprint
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
        weights, name = Weights(start), GridCodec.WEIGHTS
        crops, checkpoint, data = self._prepare(name, recipe, weights, [name] * recipe.fine_tune)
        with seeded(recipe.seed):
            codec = GridCodec.load(weights) if recipe.fine_tune else linear(recipe, crops)
            deepen(codec, recipe.model.encoder_depth, recipe.model.decoder_depth)
        train_codec(recipe, codec.to(self.device), crops, checkpoint, self.progress)
        return self._finish("keyed", "grid", data, {name: codec})

    def adaptive(self, recipe: AdaptiveRecipe, start: Path | None = None) -> dict[str, float]:
        weights, name = Weights(start), AdaptiveModel.WEIGHTS
        crops, checkpoint, data = self._prepare(name, recipe, weights, [name] * recipe.fine_tune)
        with seeded(recipe.seed):
            codec = AdaptiveModel.load(weights) if recipe.fine_tune else unfitted(recipe, crops)
        train_adaptive(recipe, codec.to(self.device), crops, checkpoint, self.progress)
        return self._finish("keyed", "adaptive", data, {name: codec})

    def semcovert(
        self, recipe: SemCovertRecipe, start: Path | None, backbone: str | None = None
    ) -> dict[str, float]:
        """Starts from the weights in `start` or the shipped ones; or from a Wan VAE `backbone`."""
        weights, name = Weights(start), PaperCodec.NAME if backbone else ScreenedCodec.NAME
        names = weights_name(name, "public"), weights_name(name, "covert")
        chosen = paper_training_clips if recipe.paper_split else list
        starts = names if recipe.fine_tune else [] if backbone else [GridCodec.WEIGHTS]
        crops, checkpoint, data = self._prepare(names[0], recipe, weights, starts, chosen, backbone)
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
        return self._finish("semcovert", name, data, {names[0]: codec, names[1]: covert})

    def begin(
        self, name: str, checkpoint: Path, data: list[str], inputs: Mapping[str, object]
    ) -> list[str]:
        """Refuses to go on from other `inputs`, or to replace weights that came from another run.

        Gives the description of the data for the card.
        """
        record, done = checkpoint.with_suffix(".json"), (self.out / f"{name}.safetensors").exists()
        if done and not checkpoint.exists():
            raise InputError(f"{self.out} has {name} weights from another run: use a new --out.")
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        if checkpoint.exists() and not record.exists():  # Up to 0.3.0, nothing kept the inputs.
            if not done:
                return [*data, "before it was resumed: data that its checkpoint does not name"]
            if (stored := Weights(self.out).card(name).data)[: len(data)] != data:
                raise InputError(f"{self.out} is from other data: use a new --out.")
            return stored
        check_unchanged(record, inputs, checkpoint.exists())
        return data

    def _prepare(
        self,
        name: str,
        recipe: CropRecipe,
        weights: Weights,
        starts: Sequence[str],
        chosen: Callable[[list[Path]], list[Path]] = list,
        backbone: str | None = None,
    ) -> tuple[Crops, Path, list[str]]:
        checkpoint, cache = self.out / "work" / f"{name}.pt", self.out / "work" / "clips"
        crops = Crops(self.data, cache, recipe.crop, recipe.natural, chosen, recipe.sharp_share)
        # Once it is done, weights in its own folder are its result, and not its start.
        own = self.out.resolve() == weights.folders[0].resolve() and name in starts
        hashes = [weights.card(each).sha256 for each in starts if weights.has(each)]
        local = backbone and Path(backbone).is_dir()
        start = [*hashes, folder_fingerprint(Path(backbone or "")) if local else backbone]
        inputs: dict[str, object] = {"data": crops.fingerprint}
        inputs |= {} if own else {"starting weights": start}
        return crops, checkpoint, self.begin(name, checkpoint, crops.description, inputs)

    def _finish(
        self, scheme: str, codec: str, data: list[str], models: dict[str, Any]
    ) -> dict[str, float]:
        """Stores the models, each tied to those before it. Their scores are as they were stored."""

        def store(scores: dict[str, float]) -> None:
            card = Card(config={}, data=data, command=self.command, scores=scores)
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
