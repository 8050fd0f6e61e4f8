"""Trains a detector in one process, on the same traffic that the gateway would send."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from covertlink.shared.detectors.cards import DetectorCard, TrainingBrief
from covertlink.shared.detectors.fitting import Example, Fitter
from covertlink.shared.detectors.trained import DetectorShelf
from covertlink.shared.link.channel import Channel
from covertlink.shared.link.geometry import layout_of
from covertlink.shared.media.datasets import find_clips
from covertlink.shared.media.folders import described
from covertlink.shared.schemes.keys import Key
from covertlink.shared.schemes.registry import SCHEMES
from covertlink.shared.schemes.roles import Sender
from covertlink.shared.training.traffic import Traffic, TrafficPlan, split_footage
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
    for done, lesson in enumerate(traffic, 1):
        sent = sender.send(lesson.header, lesson.cover, lesson.cargo)
        yield channels[lesson.snr_db].carry(sent), lesson.label
        progress(done / len(traffic))


def train_detectors(
    plan: TrafficPlan,
    briefs: Sequence[TrainingBrief],
    folders: Sequence[Path],
    weights: Weights,
    out: Path,
    progress: Callable[[float], None],
) -> list[DetectorCard]:
    """The briefs differ in kind and name alone. Those that this command has finished are kept."""
    shelf, scheme = DetectorShelf([out]), SCHEMES[plan.scheme]
    for brief in briefs:
        place = plan.scheme, brief.name
        if shelf.is_taken(*place) and shelf.get(*place).card.command != brief.command:
            shelf.check_free(*place)
    if wanted := [brief for brief in briefs if not shelf.is_taken(plan.scheme, brief.name)]:
        stills = layout_of(scheme.codecs[0]).frames == 1
        found = {folder: find_clips(folder, stills) for folder in folders}
        clips = [(path, path.name) for paths in found.values() for path in paths]
        footage, demonstration = split_footage(clips, plan.seed)
        sender = scheme.sender(weights, Key.throwaway(plan.seed))
        traffic = Traffic(plan, footage)
        facts = {
            "models": " ".join(map(sender.models, traffic.codecs)),
            "demonstration": demonstration,
            "data": [described(folder, len(paths)) for folder, paths in found.items()],
        }
        fitter = Fitter(
            simulated(traffic, sender, lambda fraction: progress(fraction / 2)),
            wanted[0].model_copy(update=facts),
            weights.device,
            lambda fraction: progress((1 + fraction) / 2),
        )
        for brief in wanted:
            detector = fitter.train(brief.kind)
            detector.card.name = brief.name
            shelf.add(detector)
    progress(1)
    return [shelf.get(plan.scheme, brief.name).card for brief in briefs]
