"""Thresholds that hold Willie's false-alarm rate at each SNR, frame size and length."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from covertlink.shared.detectors.cards import FALSE_ALARM_RATE, Conditions, Threshold
from covertlink.shared.detectors.labels import Label
from covertlink.shared.errors import InputError
from covertlink.shared.link.snr import noise_variance
from covertlink.shared.metrics.detection import pool

Scores = NDArray[np.float64]
ENOUGH_CLIPS = round(1 / FALSE_ALARM_RATE) - 1
"""With fewer, even their highest score is passed by a new clip more often than is allowed."""


@dataclass(frozen=True)
class Scored:
    """A chunk of calibration traffic."""

    score: float
    conditions: Conditions
    label: Label
    suspect: bool
    """Whether Willie is told that it hides something."""


def calibrate(chunks: Iterable[Scored], demonstration: bool) -> list[Threshold]:
    """One for each set of conditions. In a demonstration, each transmission counts as a clip."""
    cells: dict[Conditions, list[Scored]] = defaultdict(list)
    for chunk in chunks:
        cells[chunk.conditions].append(chunk)
    thresholds = (_threshold(cell, demonstration) for cell in cells.values())
    return sorted(thresholds, key=lambda threshold: [axis(threshold) for axis in _AXES])


def bars_at(thresholds: Sequence[Threshold], at: Conditions, chunks: int) -> tuple[float, float]:
    """The raw scores to pass: for one chunk, and for that many together. It interpolates."""

    def along(some: Sequence[Threshold], axis: int) -> Scores:
        if axis == len(_AXES):
            return np.array([some[0].chunk, _pooled_bar(some[0], chunks)])
        place = _AXES[axis]
        places, bars = zip(
            *((x, along([*group], axis + 1)) for x, group in groupby(some, place)), strict=True
        )
        return np.array([np.interp(place(at), places, column) for column in np.transpose(bars)])

    chunk, pooled = along(thresholds, 0).tolist()
    return chunk, pooled


_AXES: list[Callable[[Conditions], float]] = [
    lambda at: -math.log(noise_variance(at.snr_db) + 1e-5),  # Past 50 dB, little more changes.
    lambda at: math.log(at.pixels),
    lambda at: at.design_snr_db or 0,
]


def _pooled_bar(threshold: Threshold, chunks: int) -> float:
    """A longer transmission is a row of calibrated lengths, and gets the mean of their bars.

    The mean of the worst 5% of a sum is at most the sum of its parts' own, however alike the parts
    are. So this holds the rate even for a clip whose chunks all score the same.
    """
    bars = [*(threshold.shorter or []), threshold.pooled]
    rest = (chunks - 1) % len(bars) + 1
    if rest == chunks:
        return bars[rest - 1]
    parts = bars[-1] + math.log(chunks - rest), bars[rest - 1] + math.log(rest)
    return float(np.logaddexp(*parts)) - math.log(chunks)


def _threshold(cell: list[Scored], demonstration: bool) -> Threshold:
    public, suspect = (np.array([c.score for c in cell if c.suspect == x]) for x in (False, True))
    if not (len(public) and len(suspect)):
        raise InputError("Each SNR needs both public and covert calibration traffic.")
    runs: dict[tuple[bool, int, int], list[float]] = defaultdict(list)
    for chunk in cell:  # Chunks of two clips are less alike than a real transmission's.
        runs[chunk.label.covert, chunk.label.transmission, chunk.label.source].append(chunk.score)
    clips = len({key[1] if demonstration else key[2] for key in runs if not key[0]})
    pooled = []
    for length in range(1, min(map(len, runs.values())) + 1):
        pools: tuple[list[float], list[float]] = [], []
        for (covert, *_), run in runs.items():
            pools[covert].extend(pool(run[i : i + length]) for i in range(len(run) - length + 1))
        own, other = map(np.array, pools)
        pooled.append(_raised(_tail_mean(own), own, other, clips))
    rank = min(len(public), math.ceil((len(public) + 1) * (1 - FALSE_ALARM_RATE)))
    return Threshold(
        **dict(cell[0].conditions),
        chunk=_raised(np.sort(public)[rank - 1], public, suspect, clips),
        pooled=pooled[-1],
        shorter=pooled[:-1],
    )


def _tail_mean(scores: Scores) -> float:
    """The log of the mean likelihood ratio of the highest 5%, which is above their quantile."""
    return pool(np.sort(scores)[-max(1, math.floor(FALSE_ALARM_RATE * len(scores))) :])


def _raised(bar: float, public: Scores, covert: Scores, clips: int) -> float:
    """For few clips, to Student's bound on a new one. Then to mid-gap, if the kinds are apart."""
    from scipy.special import stdtrit  # Slow to import; scoring needs none.

    if clips < ENOUGH_CLIPS:
        reach = stdtrit(max(1, clips - 1), 1 - FALSE_ALARM_RATE) * math.sqrt(1 + 1 / clips)
        bar = max(bar, public.mean() + reach * public.std())
    return float(max(bar, (bar + covert.min()) / 2))
