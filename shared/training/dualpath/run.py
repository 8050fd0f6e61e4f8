"""A dual-path training run, from a folder of scenes to weights with their cards and pictures."""

from collections.abc import Sequence

from covertlink.shared.errors import InputError
from covertlink.shared.schemes.dualpath.encoder import Encoder
from covertlink.shared.training import ranks
from covertlink.shared.training.dualpath.objective import System
from covertlink.shared.training.dualpath.pictures import draw_difference, draw_policy
from covertlink.shared.training.dualpath.recipes import DualPathRecipe
from covertlink.shared.training.dualpath.scenes import load_scenes
from covertlink.shared.training.dualpath.scoring import Encoded
from covertlink.shared.training.dualpath.stages import Trainer
from covertlink.shared.training.runs import TrainingRun
from covertlink.shared.weights.store import Card, Weights, halved, quantized, save

CARD_SNR_DB = 6


def train_dualpath(
    run: TrainingRun, recipe: DualPathRecipe, classes: Sequence[str]
) -> dict[str, float]:
    """Scores the weights as they are stored: on `run.val`, or else on the held-out tenth."""
    scenes = load_scenes(run.data[0], "train", classes)
    if classes and tuple(classes) != scenes.classes:
        raise InputError("Cityscapes names its own classes: leave out --classes.")
    if len(scenes) < 2:
        raise InputError(f"{run.data[0]} needs at least two scenes: one is held out.")
    checkpoint, inputs = run.out / "work" / "dualpath-warm-up.pt", {"data": scenes.fingerprint()}
    data = run.begin(Encoder.WEIGHTS, checkpoint, [scenes.description], inputs)
    trainer = Trainer(recipe, scenes, run.out / "work", run.device, run.progress)
    judged = load_scenes(run.val, "val", scenes.classes) if run.val else trainer.held_out
    system = trainer.train()
    if not ranks.LEADS:
        return {}
    card = Card(config={}, data=data, command=run.command)
    _store(run, system, card)

    stored = Weights(run.out, run.device)
    encoded = Encoded.of(judged, stored)
    figures = encoded.quality(stored, CARD_SNR_DB) | encoded.similarity()
    scores = {"validation_images": len(judged), "snr_db": CARD_SNR_DB}
    card.scores = scores | {name: round(value, 4) for name, value in figures.items()}
    _store(run, system, card)

    policy = trainer.policy.probabilities if trainer.searches else system.encoder.gates.float()
    draw_policy(policy, system.encoder.config.paths, run.out / "dualpath-policy.png")
    explicit, stego = encoded.explicit[0], encoded.stego[0]
    draw_difference(judged.images[0].numpy(), explicit, stego, run.out / "dualpath-difference.png")
    return card.scores


def _store(run: TrainingRun, system: System, card: Card) -> None:
    about = card.model_copy(update={"config": system.encoder.config.model_dump()})
    encoder = save(run.out, Encoder.WEIGHTS, quantized(system.encoder), about)
    about.trained_with = {Encoder.WEIGHTS: encoder.sha256}
    for decoder in (system.public, system.covert):
        about.config = decoder.config.model_dump()
        save(run.out, decoder.WEIGHTS, halved(decoder), about)
