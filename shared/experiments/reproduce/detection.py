"""Detectors trained afresh on one set of signals, at any SNR and capacity ratio."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from covertlink.shared.detectors.cards import TrainingBrief
from covertlink.shared.detectors.fitting import Fitter
from covertlink.shared.detectors.labels import SPLITS, Label, Split
from covertlink.shared.experiments.records import Row
from covertlink.shared.link.channel import Channel
from covertlink.shared.link.signal import Sent
from covertlink.shared.media.datasets import find_clips, sources_of
from covertlink.shared.metrics.detection import detection
from covertlink.shared.schemes.keys import Key
from covertlink.shared.training.footage import CHUNKS, Footage
from covertlink.shared.training.traffic import Traffic, TrafficPlan
from covertlink.shared.weights.store import Weights

Signals = list[tuple[Sent, Label]]


def footage_in(ucf101: Path) -> dict[Split, list[Footage]]:
    """From its folders train, val and test."""
    splits = {}
    for split, folder in zip(SPLITS, ("train", "val", "test"), strict=True):
        paths = find_clips(ucf101 / folder)
        sources = sources_of([(path, path.name) for path in paths])
        splits[split] = [Footage(*pair) for pair in zip(paths, sources, strict=True)]
    return splits


def sent(
    weights: Weights, footage: dict[Split, list[Footage]], pairs: Sequence[int], **plan: Any
) -> Signals:
    """Alice's signals, with every chunk of a covert transmission hiding."""
    counts = dict(zip(SPLITS, pairs, strict=True))
    traffic = Traffic(TrafficPlan(snrs_db=[25], pairs=counts, **plan), footage)
    sender = traffic.scheme.sender(weights, Key.throwaway(0))
    return [(sender.send(x.header, x.cover, x.cargo), x.label) for x in traffic]


def thinned(signals: Signals, ratio: float) -> Signals:
    """The same traffic at a lower M/N: the other chunks are replaced by their public twins."""
    mixed = list(signals)
    for index, (signal, label) in enumerate(signals):
        place = (signal.header.chunk - label.transmission // 2) % CHUNKS
        if label.covert and place >= round(ratio * CHUNKS):
            mixed[index] = signals[index - CHUNKS][0], replace(label, hidden=False)
    return mixed


def judged(
    signals: Signals, snr_db: float, kinds: Sequence[str], about: Mapping[str, object], **brief: Any
) -> Iterator[Row]:
    channel, header = Channel(snr_db, 0), signals[0][0].header
    noisy = [(channel.carry(signal), label) for signal, label in signals]
    fitter = Fitter(noisy, TrainingBrief(name="fresh", scheme=header.scheme, **brief))
    labels = [label for _, label in fitter.examples["test"]]
    for kind in kinds:
        detector = fitter.train(kind)
        card = detector.card
        row = {**about, "codec": header.codec, "snr_db": snr_db, "detector": kind}
        row |= card.model_dump(include={"knowledge", "null", "valid", "training_chunks"})
        row["controls"] = {control.name: control.auc for control in card.controls}
        if card.test:
            truth = [x.covert for x in labels], [x.source for x in labels]
            coarse = detection(fitter.test_scores(detector), *truth).model_dump()
            row |= card.test.model_dump(exclude={"roc"})
            row |= {"auc_by_transmission_label": coarse["auc"], "roc": coarse["roc"]}
            row["pooled_p_error"] = {error.chunks: error.p_error for error in card.pooled}
        yield row
