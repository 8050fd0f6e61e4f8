"""Detectors trained afresh for each row: detection.py DATA semcovert|keyed|adversarial [WEIGHTS].

They train on ucf101/train, calibrate on ucf101/val and are tested on ucf101/test.
"""

import sys
from pathlib import Path

from common import data_folder, write

from covertlink.shared.detectors.registry import BUILT_IN_KINDS as KINDS
from covertlink.shared.experiments.reproduce.detection import footage_in, judged, sent, thinned
from covertlink.shared.weights.store import Weights


def semcovert(weights, footage):
    full = sent(weights, footage, (200, 71, 62), scheme="semcovert")
    for snr_db in (-5, 5, 15, 25):
        # At M/N = 1 the two kinds of knowledge give the same labels.
        yield from judged(full, snr_db, KINDS, {"capacity_ratio": 1})
        for knowledge in ("informed", "transmission"):
            about = {"capacity_ratio": 0.2}
            yield from judged(thinned(full, 0.2), snr_db, KINDS, about, knowledge=knowledge)


def adversarial(weights, footage):
    full = sent(weights, footage, (200, 71, 62), scheme="semcovert")
    for snr_db in (-5, 5, 25):
        yield from judged(full, snr_db, ["r3d", "ensemble"], {"capacity_ratio": 1})


def keyed(weights, footage):
    for null, pairs in (("own", (300, 71, 434)), ("plain", (120, 71, 62))):
        signals = sent(weights, footage, pairs, scheme="keyed", codecs=["grid"], null=null)
        for snr_db in (25, 200):
            yield from judged(signals, snr_db, KINDS, {}, null=null)


if __name__ == "__main__":
    name, folder = sys.argv[2], Path(sys.argv[3]) if sys.argv[3:] else None
    experiment = {"semcovert": semcovert, "adversarial": adversarial, "keyed": keyed}[name]
    rows = experiment(Weights(folder), footage_in(data_folder() / "ucf101"))
    write(f"detection-{name}", [{k: v for k, v in row.items() if k != "roc"} for row in rows])
