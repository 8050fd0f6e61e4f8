"""Fits, calibrates, controls and tests detectors on labelled traffic."""

import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain

import numpy as np
import torch

from covertlink.shared.detectors.base import Detector, Labels, Plant
from covertlink.shared.detectors.calibration import Scored, Scores, bars_at, calibrate
from covertlink.shared.detectors.cards import (
    Conditions,
    Control,
    DetectorCard,
    Threshold,
    TrainingBrief,
)
from covertlink.shared.detectors.ensemble import Ensemble
from covertlink.shared.detectors.labels import SPLITS, Label, Split
from covertlink.shared.detectors.registry import DETECTORS, ENSEMBLE, members_of
from covertlink.shared.detectors.trained import TrainedDetector, as_seen, conditions_of
from covertlink.shared.errors import InputError
from covertlink.shared.link.signal import Received
from covertlink.shared.metrics.detection import auc, detection, pooled_errors
from covertlink.shared.weights.initial import seeded

PLANTED_AUC = 0.9
CHANCE_SIGMAS = 3.5
"""A sound detector fails the public-against-public control about once in 2,000 trainings."""
CONTROL_CHUNKS = 1200
MIN_CHUNKS = 4

Example = tuple[Received, Label]


class _Task:
    """Two classes to tell apart. Each member is fitted once, whichever ensembles it joins."""

    def __init__(
        self,
        splits: dict[Split, tuple[Sequence[Received], Labels]],
        seed: int,
        device: torch.device | str,
        tick: Callable[[], None],
    ) -> None:
        self.splits, self.seed, self.device, self.tick = splits, seed, device, tick
        self._members: dict[str, Detector] = {}
        self._scores: dict[tuple[str, Split], Scores] = {}

    def fitted(self, kind: str) -> Ensemble:
        model = Ensemble({name: self.member(name) for name in members_of(kind)})
        if len(model.members) > 1:
            model.fit(self._member_scores(model, "calibration"), self.splits["calibration"][1])
        return model

    def scores(self, model: Ensemble, split: Split) -> Scores:
        return model.combine(self._member_scores(model, split))

    def member(self, name: str) -> Detector:
        if name not in self._members:
            rng = np.random.default_rng([self.seed, zlib.crc32(name.encode())])
            with seeded(int(rng.integers(2**63))):
                self._members[name] = DETECTORS[name]().to(self.device)
            self._members[name].fit(*self.splits["train"], rng)
            self.tick()
        return self._members[name]

    def _member_scores(self, model: Ensemble, split: Split) -> Scores:
        for name, member in model.members.items():
            if (name, split) not in self._scores:
                self._scores[name, split] = np.array(list(map(member.score, self.splits[split][0])))
        return np.stack([self._scores[name, split] for name in model.members], 1)


class Fitter:
    """Trains any number of detectors on one set of traffic, sharing the work between them.

    Traffic for the thresholds is scored as it comes, and not kept. So where there is any, `kinds`
    must name each kind that will be trained, other than the brief's.
    """

    def __init__(
        self,
        traffic: Iterable[Example],
        brief: TrainingBrief,
        device: torch.device | str = "cpu",
        progress: Callable[[float], None] = lambda fraction: None,
        kinds: Sequence[str] = (),
    ) -> None:
        self.brief, self.device, self.progress = brief, device, progress
        self.examples: dict[Split, list[Example]] = {split: [] for split in SPLITS}
        self.conditions: dict[Split, list[Conditions]] = {split: [] for split in SPLITS}
        self._kinds, self._unread = [brief.kind, *kinds], iter(traffic)
        for chunk, label in self._unread:
            if label.split == "thresholds":
                self._unread = chain([(chunk, label)], self._unread)
                break
            self.conditions[label.split].append(conditions_of(chunk, brief.null))
            self.examples[label.split].append((as_seen(chunk, brief.null), label))
        splits: dict[Split, tuple[Sequence[Received], Labels]] = {}
        for split, examples in self.examples.items():
            told = np.array([self._told(label) for _, label in examples], bool)
            if min(told.sum(), (~told).sum()) < MIN_CHUNKS:
                raise InputError(f"The {split} traffic is too little to learn from: send more.")
            splits[split] = [chunk for chunk, _ in examples], told
        self._fits, self._expected = 0, 1
        self._main = _Task(splits, brief.seed, device, self._tick)
        self._controls: dict[Plant | None, _Task] = {}

    def train(self, kind: str) -> TrainedDetector:
        plants = Ensemble.plants if kind == ENSEMBLE else DETECTORS[kind].plants
        self._fits, self._expected = 0, len(members_of(kind)) * (2 + len(plants))
        model = self._main.fitted(kind)
        card = DetectorCard(
            **self.brief.model_dump(exclude={"kind"}),
            kind=kind,
            code=DETECTORS.code(kind),
            thresholds=self._calibrate(model),
            controls=[self._control(kind, plant) for plant in (*plants, None)],
            training_chunks=len(self.examples["train"]),
            test=None,
        )
        detector = TrainedDetector(model, card)
        if card.valid:
            labels = [label for _, label in self.examples["test"]]
            margins, whole = self.test_scores(detector), defaultdict[int, list[int]](list)
            card.test = detection(margins, [x.hidden for x in labels], [x.source for x in labels])
            for index, label in enumerate(labels):
                whole[label.transmission].append(index)
            card.pooled = pooled_errors(
                [(margins[own].tolist(), labels[own[0]].covert) for own in whole.values()],
                [labels[own[0]].source for own in whole.values()],
            )
        return detector

    def test_scores(self, detector: TrainedDetector) -> Scores:
        """The margin of each test chunk, for a detector that this fitter trained."""
        bar = cache(lambda at: bars_at(detector.card.thresholds, at, 1)[0])
        bars = np.array([*map(bar, self.conditions["test"])])
        return np.asarray(self._main.scores(detector.model, "test") - bars)

    def _told(self, label: Label) -> bool:
        return label.hidden if self.brief.knowledge == "informed" else label.covert

    def _tick(self) -> None:
        self._fits += 1
        self.progress(self._fits / self._expected)

    def _calibrate(self, model: Ensemble) -> list[Threshold]:
        if self._for_thresholds:
            conditions, labels, by_member = zip(*self._for_thresholds, strict=True)
            scores = model.combine(np.array([[row[m] for m in model.members] for row in by_member]))
        else:
            conditions = tuple(self.conditions["calibration"])
            labels = tuple(label for _, label in self.examples["calibration"])
            scores = self._main.scores(model, "calibration")
        chunks = map(Scored, scores, conditions, labels, map(self._told, labels))
        return calibrate(chunks, self.brief.demonstration)

    @cached_property
    def _for_thresholds(self) -> list[tuple[Conditions, Label, dict[str, float]]]:
        names = dict.fromkeys(name for kind in self._kinds for name in members_of(kind))
        rows, null = [], self.brief.null
        for chunk, label in self._unread:
            seen = as_seen(chunk, null)
            scores = {name: self._main.member(name).score(seen) for name in names}
            rows.append((conditions_of(chunk, null), label, scores))
        return rows

    def _control(self, kind: str, plant: Plant | None) -> Control:
        """Trains the same way on public traffic alone, half of it marked at random."""
        if plant not in self._controls:
            rng = np.random.default_rng([self.brief.seed, 1])
            splits: dict[Split, tuple[Sequence[Received], Labels]] = {}
            for split, examples in self.examples.items():
                public = [chunk for chunk, label in examples if not label.covert]
                most = CONTROL_CHUNKS if split == "train" else CONTROL_CHUNKS // 3
                public = public[:: math.ceil(len(public) / most)]
                marked = rng.permutation(len(public)) % 2 == 1
                if plant:
                    for index in np.flatnonzero(marked):
                        public[index] = replace(public[index], signal=plant(public[index], rng))
                splits[split] = public, marked
            self._controls[plant] = _Task(splits, self.brief.seed, self.device, self._tick)
        task = self._controls[plant]
        marked = task.splits["test"][1]
        result = auc(task.scores(task.fitted(kind), "test"), marked)
        if plant:
            return Control(name=f"planted {plant.__name__}", auc=result, passing=(PLANTED_AUC, 1))
        # The spread of an AUC when the labels are random (Mann and Whitney).
        slack = CHANCE_SIGMAS * math.sqrt((len(marked) + 1) / (12 * marked.sum() * (~marked).sum()))
        return Control(name="public against public", auc=result, passing=(0.5 - slack, 0.5 + slack))
