"""How well scores tell hidden chunks from public ones. A score above zero is an alarm."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

RESAMPLES = 400
ROC_POINTS = 200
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
    """The least (P_FA + P_MD)/2 over all thresholds: 0.5 is blind."""
    intervals: dict[str, tuple[float, float] | None] = dict.fromkeys(FIGURES)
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
        """In the order of FIGURES, with NaN where undefined."""
        false, true, p_fa, p_d = self.curve(weights)
        at = self.alarms
        accuracy = (true[at] + false[-1] - false[at]) / (true[-1] + false[-1])
        auc = float(np.clip(np.trapezoid(p_d, p_fa), 0, 1))
        return [p_d[at], p_fa[at], accuracy, auc, (p_fa + 1 - p_d).min() / 2]


def auc(scores: ArrayLike, hidden: ArrayLike) -> float:
    return _Ranked(scores, hidden).figures()[FIGURES.index("auc")]


def detection(scores: ArrayLike, hidden: ArrayLike, clips: ArrayLike) -> Detection:
    """One entry a chunk. Chunks of one clip are not independent, so clips are what is resampled."""
    names, clip = np.unique(np.asarray(clips), return_inverse=True)
    if not len(names):
        return Detection()
    ranked = _Ranked(scores, hidden)
    values = dict(zip(FIGURES, ranked.figures(), strict=True))
    result = Detection(chunks=len(clip), hidden_chunks=np.count_nonzero(hidden), clips=len(names))
    draws = np.random.default_rng(0).multinomial(
        len(names), np.ones(len(names)) / len(names), RESAMPLES
    )
    resampled = np.array([ranked.figures(draw[clip]) for draw in draws]) if len(names) > 1 else None
    for column, (name, value) in enumerate(values.items()):
        if not np.isnan(value):
            setattr(result, name, float(value))
            if resampled is not None:
                low, high = np.nanquantile(resampled[:, column], [0.025, 0.975])
                result.intervals[name] = (float(low), float(high))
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


def pooled_errors(transmissions: Sequence[tuple[Sequence[float], bool]]) -> list[PooledError]:
    """For 1, 2, 4… chunks seen. Each transmission is its scores in order, and whether it hides."""
    errors, seen = list[PooledError](), 1
    while True:
        long_enough = [(pool(s[:seen]), covert) for s, covert in transmissions if len(s) >= seen]
        covert = [label for _, label in long_enough]
        if all(covert) or not any(covert):
            return errors
        figures = _Ranked([score for score, _ in long_enough], covert).figures()
        errors.append(
            PooledError(
                chunks=seen,
                p_error=figures[FIGURES.index("p_error")],
                covert_transmissions=sum(covert),
                public_transmissions=len(covert) - sum(covert),
            )
        )
        seen *= 2
