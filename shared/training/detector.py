"""Trains a detector in one process, on the same traffic that the gateway would send."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from covertlink.shared.detectors.cards import DetectorCard, TrainingBrief
from covertlink.shared.detectors.fitting import Example, Fitter
from covertlink.shared.detectors.trained import DetectorShelf
from covertlink.shared.link.channel import AwgnChannel
from covertlink.shared.link.geometry import layout_of
from covertlink.shared.link.signal import Received
from covertlink.shared.media.folders import described
from covertlink.shared.media.reading import IMAGE_SUFFIXES, VIDEO_SUFFIXES, find_media
from covertlink.shared.schemes.keys import Key
from covertlink.shared.schemes.registry import scheme_named
from covertlink.shared.schemes.roles import Sender
from covertlink.shared.training.traffic import Traffic, TrafficPlan, split_footage
from covertlink.shared.weights.store import Weights


def simulated(
    traffic: Traffic, sender: Sender, progress: Callable[[float], None] = lambda fraction: None
) -> Iterator[Example]:
    """What Willie receives of each lesson, beside its label."""
    seeds = np.random.default_rng([traffic.plan.seed, 2])
    channels = {snr: AwgnChannel(snr, int(seeds.integers(2**63))) for snr in traffic.plan.snrs_db}
    for done, lesson in enumerate(traffic, 1):
        sent, channel = (
            sender.send(lesson.header, lesson.cover, lesson.cargo),
            channels[lesson.snr_db],
        )
        yield Received(sent.header, channel(sent.signal), channel.noise_variance), lesson.label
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
    shelf, scheme = DetectorShelf([out]), scheme_named(plan.scheme)
    for brief in briefs:
        place = scheme.name, brief.name
        if shelf.is_taken(*place) and shelf.get(*place).card.command != brief.command:
            shelf.check_free(*place)
    if wanted := [brief for brief in briefs if not shelf.is_taken(scheme.name, brief.name)]:
        stills = layout_of(scheme.codecs[0]).frames == 1
        suffixes = VIDEO_SUFFIXES | IMAGE_SUFFIXES if stills else VIDEO_SUFFIXES
        found = {folder: find_media(folder, suffixes) for folder in folders}
        clips = [(path, path.name) for paths in found.values() for path in paths]
        footage, demonstration = split_footage(clips, plan.seed)
        sender = scheme.sender(weights, Key.throwaway(plan.seed))
        facts = {
            "models": sender.models,
            "demonstration": demonstration,
            "data": [described(folder, len(paths)) for folder, paths in found.items()],
        }
        fitter = Fitter(
            simulated(Traffic(plan, footage), sender, lambda fraction: progress(fraction / 2)),
            wanted[0].model_copy(update=facts),
            weights.device,
            lambda fraction: progress((1 + fraction) / 2),
        )
        for brief in wanted:
            detector = fitter.train(brief.kind)
            detector.card.name = brief.name
            shelf.add(detector)
    progress(1)
    return [shelf.get(scheme.name, brief.name).card for brief in briefs]
