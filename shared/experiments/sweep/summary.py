"""From each clip's trial to each case's row."""

from collections.abc import Mapping, Sequence

import numpy as np

from covertlink.shared.detectors.cards import Null
from covertlink.shared.experiments.records import Row
from covertlink.shared.experiments.sweep.cases import BASELINES, Case
from covertlink.shared.experiments.sweep.trial import Trial
from covertlink.shared.metrics.detection import detection
from covertlink.shared.metrics.fvd import frechet_distance
from covertlink.shared.metrics.intervals import mean_interval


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
            values, groups = np.array(known).T
            row[name], row["intervals"][name] = float(values.mean()), mean_interval(values, groups)
        row |= _video_distances(done)
        row["objections"] = {k: v for trial in done for k, v in trial.objections.items()}
        row["detection"] = {}
        for name, null in (done[0].nulls if done else {}).items():
            if chunks := _judged(name, case, null, trials, sources):
                row["detection"][name] = detection(*zip(*chunks, strict=True)).model_dump()
        rows.append(row)
    return rows


def _video_distances(trials: Sequence[Trial]) -> dict[str, float]:
    pooled: dict[str, list[list[list[float]]]] = {}
    for trial in trials:
        for output, networks in trial.features.items():
            for network, windows in networks.items():
                pooled.setdefault(f"{output.removeprefix('bob_')}_fvd_{network}", []).extend(
                    windows
                )
    return {name: frechet_distance(*zip(*w, strict=True)) for name, w in pooled.items() if w[1:]}


def _judged(
    name: str,
    case: Case,
    null: Null,
    trials: Mapping[Case, Sequence[Trial]],
    sources: Sequence[int],
) -> list[tuple[float, bool, int]]:
    """Each chunk's score, truth and source: the case's, and those of its innocent traffic.

    A clip counts only if it was sent both ways, and the detector was valid for both.
    """
    innocent = case.innocent(null)
    if innocent not in trials or not (case.capacity_ratio or case == innocent):
        return []
    both = {each: trials[each] for each in (case, innocent)}
    return [
        (score, hidden, source)
        for source, *sent in zip(sources, *both.values(), strict=True)
        if not any(trial.refusal or name in trial.objections for trial in sent)
        for each, trial in zip(both, sent, strict=True)
        for score, hidden in zip(trial.scores[name], trial.hidden, strict=True)
        # Against a plain link, a dithered chunk that hides nothing is of neither kind.
        if hidden or null == "own" or each == innocent
    ]
