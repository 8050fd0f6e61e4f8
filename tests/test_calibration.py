"""P_E and Willie's thresholds, on made-up scores whose truth is known."""

import json
import shutil

import numpy as np
import pytest
from scipy.stats import norm

from covertlink.shared.detectors.calibration import Scored, bars_at, calibrate
from covertlink.shared.detectors.cards import Conditions, TrainingBrief
from covertlink.shared.detectors.labels import Label
from covertlink.shared.errors import InputError
from covertlink.shared.experiments.simulation import Simulation
from covertlink.shared.metrics.detection import detection, pool, pooled_errors
from covertlink.shared.training import traffic
from covertlink.shared.training.detector import train_detectors
from covertlink.shared.training.traffic import TrafficPlan, shared_out
from covertlink.shared.weights.store import Weights
from support import ROOT, footage, write_clip


def alike(rng, shape, correlation):
    """Unit Gaussian scores. Those along the last axis are one transmission's."""
    shared = rng.normal(size=(*shape[:-1], 1))
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * rng.normal(size=shape)


@pytest.mark.parametrize("clips", [13, 200])
@pytest.mark.parametrize("gap", [0, 1])
def test_p_error_is_unbiased_and_its_interval_covers(clips, gap):
    truth, values, covered = norm.cdf(-gap / 2), [], 0
    clip, hidden, _ = np.indices((clips, 2, 6))
    for seed in range(100):
        scores = alike(np.random.default_rng(seed), clip.shape, 0.5) + gap * hidden
        found = detection(scores.ravel(), hidden.ravel() > 0, clip.ravel())
        values.append(found.p_error)
        covered += found.intervals["p_error"][0] <= truth <= found.intervals["p_error"][1]
    assert covered >= 90
    assert gap or np.mean(values) == pytest.approx(0.5, abs=0.02)


def test_pooled_p_error_is_unbiased():
    def once(seed):
        scores = alike(np.random.default_rng(seed), (26, 4), 0.5)
        sent = [(row, index % 2 == 1) for index, row in enumerate(scores)]
        return [error.p_error for error in pooled_errors(sent, np.arange(26) // 2)]

    assert np.mean([*map(once, range(200))], 0) == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("correlation", [0, 0.5, 1])
def test_the_pooled_threshold_holds_its_rate_at_any_length(correlation):
    rng, at = np.random.default_rng(0), Conditions(snr_db=25)
    scores = alike(rng, (400, 2, 5), correlation)
    chunks = [
        Scored(score, at, Label(covert, covert, 2 * clip + covert, clip, "thresholds"), covert)
        for (clip, covert, _), score in np.ndenumerate(scores)
    ]
    thresholds = calibrate(chunks, demonstration=False)
    for length in (1, 2, 5, 7, 50, 200):
        pooled = np.array([*map(pool, alike(rng, (2000, length), correlation))])
        assert np.mean(pooled > bars_at(thresholds, at, length)[1]) < 0.05


def test_a_detector_of_format_1_opens_and_keeps_to_its_size(tmp_path):
    shutil.copytree(ROOT / "tests/data/detector-1", folder := tmp_path / "detectors/semcovert")
    assert json.loads((folder / "old.json").read_text())["format_version"] == 1
    simulation = Simulation(tmp_path)

    def verdict(size):
        clip = write_clip(tmp_path / "a.mkv", footage(5, size))
        return simulation.send(clip, scheme="semcovert", detector="old", seed=0).willie.verdict

    assert (verdict((320, 240)), verdict((64, 48))) == ("public", "invalid")


def test_clips_for_the_thresholds_move_them_and_teach_nothing(clips, tmp_path, monkeypatch):
    monkeypatch.setattr(traffic, "SIZES", [(64, 48)])
    write_clip(tmp_path / "flat.mkv", np.full((25, 48, 64, 3), 99, np.uint8))
    plan = TrafficPlan(scheme="semcovert", snrs_db=[25], pairs=shared_out(60))
    briefs = [TrainingBrief(name="mine", scheme="semcovert", kind="similarity")]

    def trained(out, *others):
        [card] = train_detectors(plan, briefs, [clips], Weights(), out, lambda _: None, others)
        return card.thresholds, Weights(out / "detectors/semcovert").card("mine").sha256

    with pytest.raises(InputError, match="must not be trained on"):
        trained(tmp_path / "c", clips)
    widened, plain = trained(tmp_path / "a", tmp_path), trained(tmp_path / "b")
    assert widened[0] != plain[0] and widened[1] == plain[1]
