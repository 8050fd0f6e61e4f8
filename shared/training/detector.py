"""Trains a detector in one process, on the same traffic that the gateway would send."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from covertlink.shared.detectors.cards import DetectorCard, TrainingBrief, check_name
from covertlink.shared.detectors.fitting import Example, Fitter
from covertlink.shared.detectors.trained import DetectorShelf
from covertlink.shared.errors import InputError
from covertlink.shared.link.channel import Channel
from covertlink.shared.media.datasets import digest, find_clips, sources_of
from covertlink.shared.media.folders import described
from covertlink.shared.provenance import fingerprint
from covertlink.shared.schemes.keys import Key
from covertlink.shared.schemes.registry import SCHEMES
from covertlink.shared.schemes.roles import Sender
from covertlink.shared.training.footage import Footage, split_footage
from covertlink.shared.training.traffic import Traffic, TrafficPlan, sizes_for
from covertlink.shared.weights.store import Weights


def simulated(
    traffic: Traffic, sender: Sender, progress: Callable[[float], None] = lambda fraction: None
) -> Iterator[Example]:
    """What Willie receives of each lesson, beside its label."""
    seeds = np.random.default_rng([traffic.plan.seed, 2])
    channels = {
        snr_db: Channel(snr_db, int(seeds.integers(2**63)), traffic.plan.channel)
        for snr_db in traffic.plan.snrs_db
    }
    material, encoded, total = -1, dict[tuple[int, str], Any](), len(traffic)
    for done, lesson in enumerate(traffic, 1):
        if lesson.material != material:
            material, encoded = lesson.material, {}
        if (key := (lesson.header.chunk, lesson.header.codec)) not in encoded:
            encoded[key] = sender.encode(lesson.header, lesson.cover)
        sent = sender.hide(lesson.header, encoded[key], lesson.cargo)
        yield channels[lesson.snr_db].carry(sent), lesson.label
        progress(done / total)


def train_detectors(
    plan: TrafficPlan,
    briefs: Sequence[TrainingBrief],
    folders: Sequence[Path],
    weights: Weights,
    out: Path,
    progress: Callable[[float], None],
    also_for_thresholds: Sequence[Path] = (),
) -> list[DetectorCard]:
    """The briefs differ in kind and name alone. Those that this command has finished are kept."""
    shelf, scheme = DetectorShelf([out]), SCHEMES[plan.scheme]
    found = {folder: find_clips(folder) for folder in (*folders, *also_for_thresholds)}
    paths = [path for folder in dict.fromkeys(folders) for path in found[folder]]
    footage, demonstration = split_footage([(path, path.name) for path in paths], plan.seed)
    if others := [path for folder in also_for_thresholds for path in found[folder]]:
        if set(map(Path.resolve, others)) & set(map(Path.resolve, paths)):
            raise InputError("Clips for the thresholds must not be trained on: give other ones.")
        sources = sources_of([(path, path.name) for path in others])
        more = [Footage(p, len(paths) + source) for p, source in zip(others, sources, strict=True)]
        footage["thresholds"], paths = footage["calibration"] + more, paths + others
    traffic = Traffic(plan.model_copy(update={"sizes": sizes_for(paths, plan.sizes)}), footage)
    sender = scheme.sender(weights, Key.throwaway(plan.seed))
    facts = {
        "models": " ".join(map(sender.models, traffic.codecs)),
        "demonstration": demonstration,
        "data": [described(folder, len(own)) for folder, own in found.items()],
        "inputs": fingerprint([*map(digest, paths)]),
    }
    briefs = [brief.model_copy(update=facts) for brief in briefs]
    for brief in briefs:
        check_name(brief.name, brief.null)
        if shelf.is_taken(plan.scheme, brief.name):
            _check_same(shelf.get(plan.scheme, brief.name).card, brief)
    if wanted := [brief for brief in briefs if not shelf.is_taken(plan.scheme, brief.name)]:
        shares = [0.0, 0.0]

        def advance(part: int, fraction: float) -> None:
            shares[part] = fraction
            progress(sum(shares) / 2)

        examples = simulated(traffic, sender, partial(advance, 0))
        kinds = [brief.kind for brief in wanted]
        fitter = Fitter(examples, wanted[0], weights.device, partial(advance, 1), kinds)
        for brief in wanted:
            detector = fitter.train(brief.kind)
            detector.card.name = brief.name
            shelf.add(detector)
    progress(1)
    return [shelf.get(plan.scheme, brief.name).card for brief in briefs]


def _check_same(card: DetectorCard, brief: TrainingBrief) -> None:
    differences = {
        "options": card.command != brief.command,
        "data": card.inputs != brief.inputs if card.inputs else card.data != brief.data,
        "weights or code": card.code_changed or card.models not in ("", brief.models),
    }
    if changed := [name for name, differs in differences.items() if differs]:
        raise InputError(
            f"{card.scheme} already has a detector '{card.name}', from other "
            f"{' and '.join(changed)}: choose another name, or a new --out."
        )
