"""From each clip's trial to each case's row."""

from collections.abc import Mapping, Sequence

import numpy as np

from covertlink.shared.experiments.records import Row
from covertlink.shared.experiments.sweep.cases import BASELINES, Case
from covertlink.shared.experiments.sweep.trial import Trial
from covertlink.shared.metrics.detection import RESAMPLES, detection
from covertlink.shared.metrics.fvd import frechet_distance


def summarize(trials: Mapping[Case, Sequence[Trial]], sources: Sequence[int]) -> list[Row]:
    rows = []
    for case, own in trials.items():
        done = [trial for trial in own if not trial.refusal]
        row: Row = {"title": case.title, **case.model_dump()}
        row["codec_used"] = None if case.scheme in BASELINES else case.settings().codec
        row |= {"clips": len(done), "refused": len(own) - len(done)}
        row |= {"trimmed": sum(trial.trimmed for trial in done)}
        row["refusal"] = next((trial.refusal for trial in own if trial.refusal), None)
        row["intervals"] = {}
        for name in dict.fromkeys(name for trial in done for name in trial.figures):
            known = [
                (t.figures[name], s) for t, s in zip(own, sources, strict=True) if name in t.figures
            ]
            row[name], row["intervals"][name] = _mean(*np.array(known).T)
        row |= _video_distances(done)
        public = trials.get(case.model_copy(update={"capacity_ratio": 0, "attack": None}), [])
        traffic = [own, public] if case.capacity_ratio else [own]
        row["objections"] = {k: v for trial in done for k, v in trial.objections.items()}
        row["detection"] = {
            name: _detection(name, traffic, sources)
            for name in (done[0].scores if done else [])
            if public and name not in row["objections"]
        }
        rows.append(row)
    return rows


def _mean(values: np.ndarray, sources: np.ndarray) -> tuple[float, list[float] | None]:
    """With its 95% interval, from resampling whole source videos."""
    names, group = np.unique(sources, return_inverse=True)
    if len(names) < 2:
        return float(values.mean()), None
    odds = np.full(len(names), 1 / len(names))
    draws = np.random.default_rng(0).multinomial(len(names), odds, RESAMPLES)[:, group]
    return float(values.mean()), np.quantile(draws @ values / draws.sum(1), [0.025, 0.975]).tolist()


def _video_distances(trials: Sequence[Trial]) -> dict[str, float]:
    pooled: dict[str, list[list[list[float]]]] = {}
    for trial in trials:
        for output, networks in trial.features.items():
            for network, windows in networks.items():
                pooled.setdefault(f"{output.removeprefix('bob_')}_fvd_{network}", []).extend(
                    windows
                )
    return {name: frechet_distance(*zip(*w, strict=True)) for name, w in pooled.items() if w[1:]}


def _detection(name: str, traffic: Sequence[Sequence[Trial]], sources: Sequence[int]) -> Row:
    """A hiding case is judged together with the public case beside it."""
    chunks = [
        (score, hidden, source)
        for trials in traffic
        for trial, source in zip(trials, sources, strict=False)
        for score, hidden in zip(trial.scores.get(name, []), trial.hidden, strict=True)
    ]
    return detection(*zip(*chunks, strict=True)).model_dump()
