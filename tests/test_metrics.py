import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from covertlink.shared.metrics.detection import auc, detection, pooled_errors
from covertlink.shared.metrics.quality import MeanPsnr


def test_psnr_is_per_frame_capped_and_counts_a_loss_as_grey():
    truth, psnr = np.full((1, 4, 4, 3), 118, np.uint8), MeanPsnr()
    for frames in (truth, truth + 1, None):
        psnr.add(frames, truth)
    assert psnr.db == pytest.approx(np.mean([60, 20 * np.log10(255), 20 * np.log10(25.5)]))
    assert psnr.loss_rate == pytest.approx(1 / 3)


@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans()), max_size=40))
def test_auc_agrees_with_scikit_learn_ties_included(rows):
    scores, hidden = zip((0, True), (0, False), *rows, strict=True)
    assert auc(scores, hidden) == pytest.approx(roc_auc_score(hidden, scores))


def test_figures_match_theory_for_two_gaussians():
    rng = np.random.default_rng(0)
    hidden = rng.random(40_000) < 0.5
    found = detection(rng.normal(hidden - 1.645), hidden, np.arange(40_000) // 400)
    assert found.auc == pytest.approx(norm.cdf(2**-0.5), abs=0.01)
    assert found.p_error == pytest.approx(norm.cdf(-0.5), abs=0.01)
    assert found.false_alarm_rate == pytest.approx(0.05, abs=0.005)
    assert found.detection_rate == pytest.approx(norm.cdf(-0.645), abs=0.01)
    assert found.roc.detection_rate[0] == 0 and found.roc.false_alarm_rate[-1] == 1


def test_repeating_a_clips_chunks_does_not_narrow_the_interval():
    scores, hidden = np.random.default_rng(0).normal(size=30), np.arange(30) % 2 == 0
    once = detection(scores, hidden, np.arange(30))
    often = detection(*(np.repeat(column, 50) for column in (scores, hidden, np.arange(30))))
    assert often.intervals["auc"] == pytest.approx(once.intervals["auc"])
    assert np.ptp(often.intervals["auc"]) > 0.3


def test_undefined_figures_are_none():
    assert detection([], [], []).accuracy is None
    found = detection([1.0, -1.0], [False, False], [0, 0])
    assert (found.false_alarm_rate, found.detection_rate, found.auc) == (0.5, None, None)
    assert found.intervals["false_alarm_rate"] is None


def test_pooling_finds_a_rare_chunk_as_more_are_seen():
    rng = np.random.default_rng(0)
    transmissions = [
        (rng.normal(6 * covert * (rng.random(16) < 0.2)), covert) for covert in [False, True] * 200
    ]
    errors = pooled_errors(transmissions)
    assert [error.chunks for error in errors] == [1, 2, 4, 8, 16]
    assert errors[0].p_error > 0.33 and errors[-1].p_error < 0.05
