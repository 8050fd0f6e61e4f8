import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, ndimage, stats
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from covertlink.shared.metrics.detection import auc, detection, pooled_errors
from covertlink.shared.metrics.fvd import frechet_distance
from covertlink.shared.metrics.latents import distances
from covertlink.shared.metrics.quality import Quality
from covertlink.shared.metrics.structure import similarities
from support import footage


def test_psnr_is_per_frame_capped_and_counts_a_loss_as_grey():
    truth, psnr = np.full((1, 4, 4, 3), 118, np.uint8), Quality()
    for frames in (truth, truth + 1, None):
        psnr.add(frames, truth)
    assert psnr.psnr_db == pytest.approx(np.mean([60, 20 * np.log10(255), 20 * np.log10(25.5)]))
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
    errors = pooled_errors(transmissions, range(400))
    assert [error.chunks for error in errors] == [1, 2, 4, 8, 16]
    assert errors[0].p_error > 0.33 and errors[-1].p_error < 0.05


@pytest.mark.parametrize("size", [(320, 240), (40, 30)])
def test_ssim_and_ms_ssim_follow_their_definitions(size):
    truth = footage(1, size)[0]
    frame = (
        (truth + np.random.default_rng(0).normal(5, 12, truth.shape)).clip(0, 255).astype(np.uint8)
    )

    def terms(x, y):
        def mean(plane):
            return ndimage.gaussian_filter(plane, 1.5, radius=5, axes=(0, 1))[5:-5, 5:-5]

        mx, my = mean(x), mean(y)
        contrast = (2 * (mean(x * y) - mx * my) + 58.5225) / (
            mean(x * x + y * y) - mx**2 - my**2 + 58.5225
        )
        luminance = (2 * mx * my + 6.5025) / (mx**2 + my**2 + 6.5025)
        return (luminance * contrast).mean((0, 1)), contrast.mean((0, 1))

    pair, scales = np.stack([frame, truth]).astype(float), []
    while min(pair.shape[1:3]) >= 11 and len(scales) < 5:
        scales.append(terms(*pair))
        rows, columns = (side // 2 for side in pair.shape[1:3])
        pair = pair[:, : 2 * rows, : 2 * columns].reshape(2, rows, 2, columns, 2, 3).mean((2, 4))
    weights = np.array([0.0448, 0.2856, 0.3001, 0.2363, 0.1333])[: len(scales), None]
    factors = np.array([contrast for _, contrast in scales[:-1]] + [scales[-1][0]])
    expected = scales[0][0].mean(), (factors ** (weights / weights.sum())).prod(0).mean()
    assert similarities(frame, truth) == pytest.approx(expected, abs=1e-4)
    assert similarities(truth[:3, :2], truth[:3, :2]) == pytest.approx((1, 1))


@given(st.integers(0, 2**32), st.floats(0.1, 5), st.integers(2, 30))
def test_the_frechet_distance_has_its_closed_form(seed, factor, count):
    """For y = s·x + m it is ‖μx − μy‖² + (1 − s)²·tr Σ, also with fewer samples than features."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, 12)) @ rng.normal(size=(12, 12))
    y = factor * x + rng.normal(size=12)
    expected = np.square(x.mean(0) - y.mean(0)).sum() + (1 - factor) ** 2 * np.cov(x.T).trace()
    assert frechet_distance(x, y) == pytest.approx(expected, rel=1e-6)


def test_the_frechet_and_wasserstein_distances_agree_with_scipy():
    x, y = np.random.default_rng(0).normal(size=(2, 200, 5)) * [
        [[1, 2, 3, 4, 5]],
        [[2, 2, 1, 1, 9]],
    ]
    a, b = np.cov(x.T), np.cov(y.T)
    expected = np.square(x.mean(0) - y.mean(0)).sum() + np.trace(
        a + b - 2 * linalg.sqrtm(a @ b).real
    )
    assert frechet_distance(x, y) == pytest.approx(expected)
    found = distances(x.ravel(), y.ravel())["wasserstein"]
    assert found == pytest.approx(stats.wasserstein_distance(x.ravel(), y.ravel()))
