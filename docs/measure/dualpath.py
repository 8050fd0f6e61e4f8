"""The dual-path scheme on NYUv2's test images.

dualpath.py DATA                   the shipped model
dualpath.py DATA RUNS PRESET...    trains each preset in RUNS/PRESET, and adds its row
"""

import copy
import shutil
import sys
from pathlib import Path

import numpy as np
import torch
from common import RESULTS, data_folder, read, write

from covertlink.shared.detectors.cards import KINDS, TrainingBrief
from covertlink.shared.detectors.fitting import Fitter
from covertlink.shared.detectors.labels import Label
from covertlink.shared.link.channel import awgn
from covertlink.shared.link.snr import noise_variance
from covertlink.shared.metrics.detection import detection
from covertlink.shared.metrics.scenes import DepthScore
from covertlink.shared.schemes.dualpath.covert import DepthDecoder
from covertlink.shared.schemes.dualpath.encoder import Encoder
from covertlink.shared.training.dualpath.batches import Batch
from covertlink.shared.training.dualpath.objective import depth_loss
from covertlink.shared.training.dualpath.recipes import PRESETS
from covertlink.shared.training.dualpath.run import train_dualpath
from covertlink.shared.training.dualpath.scenes import NYUV2_CLASSES, load_scenes
from covertlink.shared.training.dualpath.scoring import Encoded
from covertlink.shared.training.runs import TrainingRun
from covertlink.shared.weights.initial import seeded
from covertlink.shared.weights.store import Weights

SNR_DB = 6
NOISE_DRAWS = 4
"""Of each training image on each path, for a detector."""
PROBE_STEPS = 250


def probe_error_m(weights, train, test, path):
    """Bob's depth decoder on one path: the better of as it is, and retrained there."""

    def error(decoder):
        score = DepthScore()
        for chunk, truth in zip(
            test.heard(getattr(test, path), SNR_DB), test.scenes.depths, strict=True
        ):
            score.add(decoder.read(chunk)[0].numpy(), truth.numpy())
        return score.figures["absolute_error_m"]

    bobs, generator = DepthDecoder.load(weights), torch.Generator().manual_seed(0)
    probe = copy.deepcopy(bobs).train().requires_grad_(True)
    optimizer = torch.optim.AdamW(probe.parameters(), weight_decay=0.05)
    variance, depths = torch.tensor(noise_variance(SNR_DB)), train.scenes.depths[:, 2::4, 2::4]
    with seeded(0):
        for step in range(PROBE_STEPS):
            optimizer.param_groups[0]["lr"] = 2e-3 * min((step + 1) / 20, 1 - step / PROBE_STEPS)
            chosen = torch.randint(len(depths), (8,), generator=generator)
            noisy = awgn(getattr(train, path)[chosen], variance, generator)
            optimizer.zero_grad()
            depth_loss(probe, noisy, Batch(None, None, depths[chosen], variance)).backward()
            optimizer.step()
    return min(error(bobs), error(probe.eval().requires_grad_(False)))


def attacks(train, test, snr_db, seed, kinds):
    """Accuracy is at the median score, since half of the test traffic is covert."""
    examples = []
    for draw, encoded in enumerate([train] * NOISE_DRAWS + [test]):
        for hidden, signals in ((False, encoded.explicit), (True, encoded.stego)):
            noise_seed = (seed * (NOISE_DRAWS + 1) + draw) * 2 + hidden
            for image, chunk in enumerate(encoded.heard(signals, snr_db, noise_seed)):
                split = "test" if encoded is test else "train" if image // 8 % 6 else "calibration"
                examples.append((chunk, Label(hidden, hidden, len(examples), image, split)))
    examples.sort(key=lambda example: example[1].source)
    fitter = Fitter(examples, TrainingBrief(name="fresh", scheme="dualpath", seed=seed))
    labels = [label for _, label in fitter.examples["test"]]
    for kind in kinds:
        detector = fitter.train(kind)
        row = {"detector": kind, "snr_db": snr_db, "seed": seed, "valid": detector.card.valid}
        row["controls"] = {control.name: control.auc for control in detector.card.controls}
        scores = fitter.test_scores(detector)
        truth = [x.hidden for x in labels], [x.source for x in labels]
        found = detection(scores - np.median(scores), *truth)
        yield row | found.model_dump(include={"chunks", "accuracy", "auc", "p_error", "intervals"})


def summary(weights, train, test):
    row = {"paths": Encoder.load(weights).config.paths, "symbols": test.stego[0].numel()}
    row |= test.quality(weights, SNR_DB) | test.similarity()
    return row | {
        f"{p}_probe_m": probe_error_m(weights, train, test, p) for p in ("explicit", "stego")
    }


def shipped(scenes):
    weights = Weights()
    train, test = (Encoded.of(part, weights) for part in scenes)
    yield {"what": "summary", **summary(weights, train, test)}
    for snr_db in (-6, 0, 6, 25):
        yield {"what": "quality", "snr_db": snr_db, **test.quality(weights, snr_db)}
    for snr_db in (-6, -3, 0, 3, 6, 25):
        for seed in range(3):
            kinds = KINDS if snr_db == 6 or (snr_db, seed) == (25, 0) else ["conv1d"]
            yield from ({"what": "attack", **r} for r in attacks(train, test, snr_db, seed, kinds))


def ablation(scenes, runs, preset):
    out, warm_up = runs / preset, Path("work/dualpath-warm-up.pt")
    (out / "work").mkdir(parents=True, exist_ok=True)
    if preset != "reduced":  # They all have the same warm-up.
        shutil.copy(runs / "reduced" / warm_up, out / warm_up)
    folders, cpu = [data_folder() / "nyuv2/train"], torch.device("cpu")
    run = TrainingRun(folders, None, out, preset, cpu, lambda *progress: None)
    train_dualpath(run, PRESETS[preset], NYUV2_CLASSES)
    weights = Weights(out)
    train, test = (Encoded.of(part, weights) for part in scenes)
    found = {row["detector"]: row for row in attacks(train, test, SNR_DB, 0, ["conv1d", "moments"])}
    return {"preset": preset, **summary(weights, train, test), **found}


if __name__ == "__main__":
    both = [load_scenes(data_folder() / "nyuv2" / s, s, NYUV2_CLASSES) for s in ("train", "test")]
    if not sys.argv[2:]:
        write("dualpath", [print(row, flush=True) or row for row in shipped(both)])
    for name in sys.argv[3:]:
        print(new := ablation(both, Path(sys.argv[2]), name), flush=True)
        old = read("ablations") if (RESULTS / "ablations.json").exists() else []
        write("ablations", [*(row for row in old if row["preset"] != name), new])
