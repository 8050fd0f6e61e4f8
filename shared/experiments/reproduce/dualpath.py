"""The dual-path paper's experiments, on NYUv2's test images."""

import copy
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from covertlink.shared.detectors.cards import TrainingBrief
from covertlink.shared.detectors.fitting import Example, Fitter
from covertlink.shared.detectors.labels import Label, Split
from covertlink.shared.detectors.registry import BUILT_IN_KINDS
from covertlink.shared.experiments.records import Row
from covertlink.shared.link.snr import noise_variance
from covertlink.shared.metrics.detection import detection
from covertlink.shared.metrics.scenes import DepthScore
from covertlink.shared.schemes.dualpath.covert import DepthDecoder
from covertlink.shared.schemes.dualpath.encoder import Encoder
from covertlink.shared.training.dualpath.batches import Batch
from covertlink.shared.training.dualpath.objective import depth_loss
from covertlink.shared.training.dualpath.recipes import PRESETS
from covertlink.shared.training.dualpath.run import train_dualpath
from covertlink.shared.training.dualpath.scenes import NYUV2_CLASSES, Scenes, load_scenes
from covertlink.shared.training.dualpath.scoring import Encoded
from covertlink.shared.training.noise import awgn
from covertlink.shared.training.runs import TrainingRun
from covertlink.shared.weights.initial import seeded
from covertlink.shared.weights.store import Weights

SNR_DB = 6
NOISE_DRAWS = 4
"""Of each training image on each path, for a detector."""
PROBE_STEPS = 250
ABLATIONS = (
    *("reduced", "matched", "stacking", "noise", "contrastive-0", "contrastive-2", "cosine"),
    *("random-path", "beta-0", "gamma-0", "covert-0.1", "covert-10"),
)


def probe_error_m(weights: Weights, train: Encoded, test: Encoded, path: str) -> float:
    """Bob's depth decoder on one path: the better of as it is, and retrained there."""

    def error(decoder: DepthDecoder) -> float:
        score = DepthScore()
        for chunk, truth in zip(
            test.heard(getattr(test, path), SNR_DB), test.scenes.depths, strict=True
        ):
            score.add(decoder.read(chunk)[0].cpu().numpy(), truth.numpy())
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
            unused, truth = noisy.new_empty(0), depths[chosen].to(weights.device)
            batch = Batch(unused, unused, truth, variance.to(weights.device))
            depth_loss(probe, noisy.to(weights.device), batch).backward()
            optimizer.step()
    return min(error(bobs), error(probe.eval().requires_grad_(False)))


def attacks(
    train: Encoded, test: Encoded, snr_db: float, seed: int, kinds: Sequence[str]
) -> Iterator[Row]:
    """Accuracy is at the median score, since half of the test traffic is covert."""
    examples: list[Example] = []
    for draw, encoded in enumerate([train] * NOISE_DRAWS + [test]):
        for hidden, signals in ((False, encoded.explicit), (True, encoded.stego)):
            noise_seed = (seed * (NOISE_DRAWS + 1) + draw) * 2 + hidden
            for image, chunk in enumerate(encoded.heard(signals, snr_db, noise_seed)):
                split: Split = "train" if image // 8 % 6 else "calibration"
                split = "test" if encoded is test else split
                examples.append((chunk, Label(hidden, hidden, len(examples), image, split)))
    examples.sort(key=lambda example: example[1].source)
    fitter = Fitter(examples, TrainingBrief(name="fresh", scheme="dualpath", seed=seed))
    labels = [label for _, label in fitter.examples["test"]]
    for kind in kinds:
        detector = fitter.train(kind)
        row: Row = {"detector": kind, "snr_db": snr_db, "seed": seed, "valid": detector.card.valid}
        row["controls"] = {control.name: control.auc for control in detector.card.controls}
        scores = fitter.test_scores(detector)
        truth = [x.hidden for x in labels], [x.source for x in labels]
        found = detection(scores - np.median(scores), *truth)
        yield row | found.model_dump(include={"chunks", "accuracy", "auc", "p_error", "intervals"})


def summary(weights: Weights, train: Encoded, test: Encoded) -> Row:
    row: Row = {"paths": Encoder.load(weights).config.paths, "symbols": test.stego[0].numel()}
    row |= test.quality(weights, SNR_DB) | test.similarity()
    return row | {
        f"{p}_probe_m": probe_error_m(weights, train, test, p) for p in ("explicit", "stego")
    }


def scenes_in(folder: Path) -> list[Scenes]:
    return [load_scenes(folder / split, split, NYUV2_CLASSES) for split in ("train", "test")]


def measure(weights: Weights, scenes: Sequence[Scenes]) -> Iterator[Row]:
    """Figures 3 and 4."""
    train, test = (Encoded.of(part, weights) for part in scenes)
    yield {"what": "summary", **summary(weights, train, test)}
    for snr_db in (-6, 0, 6, 25):
        yield {"what": "quality", "snr_db": snr_db, **test.quality(weights, snr_db)}
    for snr_db in (-6, -3, 0, 3, 6, 25):
        for seed in range(3):
            kinds = BUILT_IN_KINDS if snr_db == 6 or (snr_db, seed) == (25, 0) else ("conv1d",)
            yield from ({"what": "attack", **r} for r in attacks(train, test, snr_db, seed, kinds))


def ablation(
    folder: Path, scenes: Sequence[Scenes], runs: Path, preset: str, device: torch.device
) -> Row:
    """Trains the preset in RUNS/PRESET, after `reduced`."""
    out, warm_up = runs / preset, Path("work/dualpath-warm-up.pt")
    (out / "work").mkdir(parents=True, exist_ok=True)
    if preset != "reduced":  # They all have the same warm-up.
        for file in (warm_up, warm_up.with_suffix(".json")):
            shutil.copy(runs / "reduced" / file, out / file)
    run = TrainingRun([folder / "train"], None, out, preset, device, lambda *progress: None)
    train_dualpath(run, PRESETS[preset], NYUV2_CLASSES)
    weights = Weights(out, device)
    train, test = (Encoded.of(part, weights) for part in scenes)
    found = {row["detector"]: row for row in attacks(train, test, SNR_DB, 0, ["conv1d", "moments"])}
    return {"preset": preset, **summary(weights, train, test), **found}
