"""Detection: detection.py DATA semcovert|keyed|adversarial|redrawn [WEIGHTS].

Fresh detectors train on ucf101/train, calibrate on ucf101/val and are tested on ucf101/test.
"""

import sys
from fractions import Fraction
from itertools import islice
from pathlib import Path

import numpy as np
from common import data_folder, write

from covertlink.shared.detectors.registry import BUILT_IN_KINDS as KINDS
from covertlink.shared.detectors.trained import DetectorShelf, Watch
from covertlink.shared.experiments.reproduce.detection import footage_in, judged, sent, thinned
from covertlink.shared.experiments.settings import Settings
from covertlink.shared.link.channel import Channel
from covertlink.shared.link.geometry import Geometry
from covertlink.shared.media.reading import open_video
from covertlink.shared.metrics.detection import detection
from covertlink.shared.schemes.keys import Key
from covertlink.shared.schemes.registry import SCHEMES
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
        signals = sent(weights, footage, pairs, scheme="keyed", null=null)
        for snr_db in (25, 200):
            yield from judged(signals, snr_db, KINDS, {}, null=null)


def redrawn(weights, footage):
    """The shipped ensemble on `keyed` at 25 dB: each clip's first chunk, dithered many times."""
    settings, rng, chunks = Settings(scheme="keyed"), np.random.default_rng(0), []
    sender, channel = SCHEMES["keyed"].sender(weights, Key.generate()), Channel(25, 0)
    watch = Watch(DetectorShelf().get("keyed", "ensemble"))
    for clip in footage["test"]:
        cover = np.stack(list(islice(open_video(clip.path).frames(size=(320, 240)), 5)))
        header = settings.header("redrawn", 0, Geometry(320, 240, 5, Fraction(25)))
        courier = SCHEMES["keyed"].courier(settings.consignment(header.geometry))
        encoded = sender.encode(header, cover)
        for hidden in (False, True) * 400:
            signal = sender.hide(header, encoded, courier.practice_cargo(cover, rng) * hidden)
            chunks.append((watch.see(channel.carry(signal))[0], hidden, clip.source))
    yield detection(*zip(*chunks, strict=True)).model_dump()


if __name__ == "__main__":
    name, folder = sys.argv[2], Path(sys.argv[3]) if sys.argv[3:] else None
    experiment = {f.__name__: f for f in (semcovert, adversarial, keyed, redrawn)}[name]
    rows = experiment(Weights(folder), footage_in(data_folder() / "ucf101"))
    write(f"detection-{name}", [{k: v for k, v in row.items() if k != "roc"} for row in rows])
