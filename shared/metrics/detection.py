"""How well scores tell hidden chunks from public ones. A score above zero is an alarm."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

from covertlink.shared.metrics.intervals import Interval, share_interval

RESAMPLES = 400
ROC_POINTS = 200
FOLDS = 10
CUTS = 129
"""Quantiles of each kind's scores, between which P_E's threshold may lie."""
FIGURES = ("detection_rate", "false_alarm_rate", "accuracy", "auc", "p_error")


class Roc(BaseModel):
    false_alarm_rate: list[float]
    detection_rate: list[float]


class Detection(BaseModel):
    """A figure is null where it is undefined, as the AUC is until both kinds have been seen."""

    chunks: int = 0
    hidden_chunks: int = 0
    clips: int = 0
    detection_rate: float | None = None
    false_alarm_rate: float | None = None
    accuracy: float | None = None
    auc: float | None = None
    p_error: float | None = None
    """(P_FA + P_MD)/2, at a threshold chosen on other clips: 0.5 is blind."""
    intervals: dict[str, Interval | None] = dict.fromkeys(FIGURES)
    """95%, from resampling whole clips. Null with fewer than two clips."""
    roc: Roc | None = None


class PooledError(BaseModel):
    """P_E for a whole transmission, judged on its first `chunks` chunks."""

    chunks: int
    p_error: float
    covert_transmissions: int
    public_transmissions: int


class _Ranked:
    """Sorts the scores once, so that the figures can be found again under any weights."""

    def __init__(self, scores: ArrayLike, hidden: ArrayLike) -> None:
        negated, ranks = np.unique(-np.asarray(scores, dtype=np.float64), return_inverse=True)
        self.levels = len(negated)
        self.alarms = int((negated < 0).sum())
        self.cells = ranks + self.levels * np.asarray(hidden, dtype=np.int64)

    def curve(self, weights: NDArray[np.int64] | None = None) -> tuple[NDArray[np.float64], ...]:
        """False alarms, then detections, as the threshold falls: as counts, then as rates."""
        counts = np.bincount(self.cells, weights, 2 * self.levels).reshape(2, -1)
        above = np.pad(counts.cumsum(1, dtype=np.float64), ((0, 0), (1, 0)))
        with np.errstate(invalid="ignore"):
            return (*above, *(above / above[:, -1:]))

    def figures(self, weights: NDArray[np.int64] | None = None) -> list[float]:
        """All of FIGURES but P_E, with NaN where undefined."""
        false, true, p_fa, p_d = self.curve(weights)
        at = self.alarms
        accuracy = (true[at] + false[-1] - false[at]) / (true[-1] + false[-1])
        auc = float(np.clip(np.trapezoid(p_d, p_fa), 0, 1))
        return [p_d[at], p_fa[at], accuracy, auc]


class _CrossFitted:
    """P_E, with each fold of clips judged at the threshold that is best on the other folds.

    The best threshold for a fold's own scores would fit their noise, and flatter Willie. Where the
    other folds lack either kind, the threshold is zero, which the detector's calibration chose.
    """

    def __init__(self, scores: ArrayLike, hidden: ArrayLike, clip: NDArray[np.int64]) -> None:
        values, kind = np.asarray(scores, np.float64), np.asarray(hidden, np.int64)
        steps = np.linspace(0, 1, CUTS)
        marks = [np.quantile(values[kind == k], steps, method="nearest") for k in set(kind)]
        levels = np.unique(np.concatenate(marks))
        self.cuts = np.unique([0, *(levels[1:] + levels[:-1]) / 2])
        # Clips are dealt to the folds in order of their hidden share, so each fold gets both kinds.
        order = np.argsort(np.bincount(clip, kind) / np.bincount(clip), stable=True)
        fold = (np.argsort(order) % FOLDS)[clip]
        self.shape = FOLDS, 2, len(self.cuts) + 1
        self.cells = np.ravel_multi_index((fold, kind, self.cuts.searchsorted(values)), self.shape)

    def p_error(self, weights: NDArray[np.int64] | None = None) -> float:
        counts = np.bincount(self.cells, weights, np.prod(self.shape)).reshape(self.shape)
        quiet, totals = counts.cumsum(2)[..., :-1], counts.sum(2, keepdims=True)
        errors = np.stack([totals[:, 0] - quiet[:, 0], quiet[:, 1]], 1)  # (folds, kinds, cuts)
        with np.errstate(invalid="ignore"):
            elsewhere = ((errors.sum(0) - errors) / (totals.sum(0) - totals)).mean(1)
            chosen = errors[np.arange(FOLDS), :, self._best(elsewhere)]
            return float((chosen.sum(0) / totals.sum((0, 2))).mean())

    def _best(self, rates: NDArray[np.float64]) -> NDArray[np.int64]:
        """For each fold: of the cuts that tie for the least error, the one nearest their middle."""
        tied = np.where(np.isnan(rates), self.cuts == 0, rates == rates.min(1, keepdims=True))
        middle = (self.cuts[tied.argmax(1)] + self.cuts[-1 - tied[:, ::-1].argmax(1)]) / 2
        return np.asarray(np.where(tied, np.abs(self.cuts - middle[:, None]), np.inf).argmin(1))


def auc(scores: ArrayLike, hidden: ArrayLike) -> float:
    return _Ranked(scores, hidden).figures()[FIGURES.index("auc")]


def detection(scores: ArrayLike, hidden: ArrayLike, clips: ArrayLike) -> Detection:
    """One entry a chunk. Chunks of one clip are not independent, so clips are what is resampled."""
    names, clip = np.unique(np.asarray(clips), return_inverse=True)
    if not len(names):
        return Detection()
    ranked, crossed = _Ranked(scores, hidden), _CrossFitted(scores, hidden, clip)

    def figures(weights: NDArray[np.int64] | None = None) -> list[float]:
        return [*ranked.figures(weights), crossed.p_error(weights)]

    result = Detection(chunks=len(clip), hidden_chunks=np.count_nonzero(hidden), clips=len(names))
    odds, kind = np.ones(len(names)) / len(names), np.asarray(hidden, bool)
    draws = np.random.default_rng(0).multinomial(len(names), odds, RESAMPLES * (len(names) > 1))
    resampled = np.array([figures(draw[clip]) for draw in draws])
    # How many clips each figure rests on.
    covert, public = (len(np.unique(clip[which])) for which in (kind, ~kind))
    bases = covert, public, len(names), min(covert, public), min(covert, public)
    for column, (name, value, basis) in enumerate(zip(FIGURES, figures(), bases, strict=True)):
        if not np.isnan(value):
            setattr(result, name, float(value))
            if basis > 1:
                result.intervals[name] = share_interval(value, resampled[:, column], basis)
    if result.auc is not None:
        *_, p_fa, p_d = ranked.curve()
        kept = np.unique(np.linspace(0, len(p_fa) - 1, ROC_POINTS).round().astype(int))
        result.roc = Roc(false_alarm_rate=p_fa[kept].tolist(), detection_rate=p_d[kept].tolist())
    return result


def pool(scores: ArrayLike) -> float:
    """The log of the mean likelihood ratio, for when any of the chunks may be the one that hides.

    It follows the largest score when the evidence is strong, and the mean when it is weak.
    """
    values = np.asarray(scores, dtype=np.float64)
    return float(np.logaddexp.reduce(values) - np.log(len(values)))


def pooled_errors(
    transmissions: Sequence[tuple[Sequence[float], bool]], clips: ArrayLike
) -> list[PooledError]:
    """For 1, 2, 4… chunks seen. Each transmission is its scores in order, and whether it hides."""
    errors, seen = list[PooledError](), 1
    while True:
        kept = [index for index, (scores, _) in enumerate(transmissions) if len(scores) >= seen]
        covert = [transmissions[index][1] for index in kept]
        if all(covert) or not any(covert):
            return errors
        pooled = [pool(transmissions[index][0][:seen]) for index in kept]
        clip = np.unique(np.asarray(clips)[kept], return_inverse=True)[1]
        errors.append(
            PooledError(
                chunks=seen,
                p_error=_CrossFitted(pooled, covert, clip).p_error(),
                covert_transmissions=sum(covert),
                public_transmissions=len(covert) - sum(covert),
            )
        )
        seen *= 2
