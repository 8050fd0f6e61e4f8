"""Detectors trained afresh for each row: detection.py DATA semcovert|keyed|adversarial [WEIGHTS].

They train on ucf101/train, calibrate on ucf101/val and are tested on ucf101/test.
"""

import sys
from dataclasses import replace
from pathlib import Path

from common import data_folder, write

from covertlink.shared.detectors.cards import KINDS, TrainingBrief
from covertlink.shared.detectors.fitting import Fitter
from covertlink.shared.link.channel import AwgnChannel
from covertlink.shared.link.signal import Received
from covertlink.shared.media.reading import find_media
from covertlink.shared.metrics.detection import auc
from covertlink.shared.schemes.keys import Key
from covertlink.shared.training.traffic import Footage, Traffic, TrafficPlan, sources_of
from covertlink.shared.weights.store import Weights

FOLDERS = {"train": "train", "calibration": "val", "test": "test"}


def footage():
    splits = {}
    for split, folder in FOLDERS.items():
        paths = find_media(data_folder() / "ucf101" / folder)
        sources = sources_of([(path, path.name) for path in paths])
        splits[split] = [Footage(*pair) for pair in zip(paths, sources, strict=True)]
    return splits


def sent(weights, scheme, pairs, **settings):
    """Alice's signals, to be given noise at any SNR."""
    pairs = dict(zip(FOLDERS, pairs, strict=True))
    traffic = Traffic(TrafficPlan(scheme=scheme, snrs_db=[25], pairs=pairs, **settings), footage())
    sender = traffic.scheme.sender(weights, Key.generate())
    return [(sender.send(x.header, x.cover, x.cargo), x.label) for x in traffic]


def thinned(signals):
    """The same traffic at M/N = 0.2: four chunks in five of a covert transmission are public."""
    mixed = list(signals)
    for index, (signal, label) in enumerate(signals):
        if label.covert and signal.header.chunk != label.transmission // 2 % 5:
            mixed[index] = signals[index - 5][0], replace(label, hidden=False)
    return mixed


def rows(signals, snr_db, about, kinds=KINDS, **brief):
    channel = AwgnChannel(snr_db, 0)
    noisy = [(Received(s.header, channel(s.signal), channel.noise_variance), x) for s, x in signals]
    fitter = Fitter(noisy, TrainingBrief(name="fresh", scheme=noisy[0][0].header.scheme, **brief))
    for kind in kinds:
        detector = fitter.train(kind)
        card = detector.card
        row = {**about, "snr_db": snr_db, "knowledge": card.knowledge, "null": card.null}
        row |= {"detector": kind, "valid": card.valid, "training_chunks": card.training_chunks}
        row["controls"] = {control.name: control.auc for control in card.controls}
        if card.valid:
            covert = [label.covert for _, label in fitter.examples["test"]]
            row |= card.test.model_dump(exclude={"roc"})
            row["auc_by_transmission_label"] = auc(fitter.test_scores(detector), covert)
            row["pooled_p_error"] = {error.chunks: error.p_error for error in card.pooled}
        print(
            *(row.get(k) for k in (*about, "snr_db", "knowledge", "null", "detector", "auc")),
            flush=True,
        )
        yield row


def semcovert(weights):
    full = sent(weights, "semcovert", (200, 71, 62))
    for snr_db in (-5, 5, 15, 25):
        # At M/N = 1 the two kinds of knowledge give the same labels.
        yield from rows(full, snr_db, {"capacity_ratio": 1})
        for knowledge in ("informed", "transmission"):
            yield from rows(thinned(full), snr_db, {"capacity_ratio": 0.2}, knowledge=knowledge)


def adversarial(weights):
    full = sent(weights, "semcovert", (200, 71, 62))
    for snr_db in (-5, 5, 25):
        yield from rows(full, snr_db, {"capacity_ratio": 1}, ["r3d", "ensemble"])


def keyed(weights):
    for null, pairs in (("own", (300, 71, 434)), ("plain", (120, 71, 62))):
        signals = sent(weights, "keyed", pairs, null=null)
        for snr_db in (25, 200):
            yield from rows(signals, snr_db, {}, null=null)


if __name__ == "__main__":
    name, folder = sys.argv[2], Path(sys.argv[3]) if sys.argv[3:] else None
    experiment = {"semcovert": semcovert, "adversarial": adversarial, "keyed": keyed}[name]
    write(f"detection-{name}", list(experiment(Weights(folder))))
