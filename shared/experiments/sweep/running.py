"""Runs a sweep's trials, each at most once, over threads and processes.

A trial's seed follows from its case and clip, and it computes on one thread. So neither the order
nor the number of processes changes a figure.
"""

import hashlib
import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

import torch

from covertlink.shared.codecs.registry import CODECS
from covertlink.shared.detectors.cards import DEFAULT_DETECTOR, DetectorCard, card_among
from covertlink.shared.errors import InputError
from covertlink.shared.experiments.simulation import Simulation
from covertlink.shared.experiments.sweep.cases import BASELINES, Case, Method, Pair
from covertlink.shared.experiments.sweep.trial import Trial, run_trial
from covertlink.shared.files import write_whole
from covertlink.shared.link.channel import CHANNELS
from covertlink.shared.metrics import fvd
from covertlink.shared.provenance import own_code, plugin_code
from covertlink.shared.schemes.keys import Key
from covertlink.shared.schemes.registry import SCHEMES
from covertlink.shared.training import ranks


@dataclass(frozen=True)
class Sweep:
    cases: Sequence[Case]
    pairs: Sequence[Pair]
    method: Method
    simulation: Simulation
    work: Path
    """A trial is kept here under a hash of all that it depends on."""

    def run(self, progress: Callable[[float], None]) -> dict[Case, list[Trial]]:
        """It adds the plain link that a detector with null=plain is judged against.

        Under torchrun, the processes must share `work`.
        """
        cards, device = self._cards(), self.simulation.weights.device
        embedders = {n: fvd.embedder(n, device) for n in fvd.NETWORKS} if self.method.fvd else {}
        innocent = [
            case.innocent(card.null)
            for case in self.cases
            for card in cards[case.scheme]
            if card.null == "plain" and case.capacity_ratio
        ]
        cases = [*dict.fromkeys([*self.cases, *innocent])]
        about_cases = [self._about(case, cards[case.scheme]) for case in cases]
        paths = {}
        for index, pair in enumerate(self.pairs):
            about_pair = pair.record(), index == 0
            for case, about in zip(cases, about_cases, strict=True):
                name = hashlib.sha256(json.dumps([about, about_pair]).encode()).hexdigest()[:32]
                paths[case, index] = self.work / f"{name}.json"
        self.work.mkdir(parents=True, exist_ok=True)

        def measure(case: Case, index: int) -> None:
            if not paths[case, index].exists():
                torch.set_num_threads(1)
                given = self.method, self.simulation, cards[case.scheme], embedders
                trial = run_trial(case, self.pairs[index], *given, with_pictures=index == 0)
                write_whole(paths[case, index], trial.model_dump_json().encode())

        mine, threads = [*paths][ranks.RANK :: ranks.WORLD], torch.get_num_threads()
        pool = ThreadPoolExecutor(threads)
        try:
            for done, job in enumerate(as_completed([pool.submit(measure, *k) for k in mine]), 1):
                job.result()
                progress(done / len(mine))
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(threads)
        ranks.meet()
        return {
            case: [
                Trial.model_validate_json(paths[case, index].read_bytes())
                for index in range(len(self.pairs))
            ]
            for case in cases
        }

    def _cards(self) -> dict[str, list[DetectorCard]]:
        """Each scheme gets those of the detectors that it has."""
        cards: dict[str, list[DetectorCard]] = {}
        for scheme in dict.fromkeys(case.scheme for case in self.cases):
            known = [] if scheme in BASELINES else self.simulation.shelf.cards(scheme)
            names = [DEFAULT_DETECTOR, *(c.name for c in known)] * (scheme not in BASELINES)
            cards[scheme] = [
                card_among(known, scheme, n) for n in self.method.detectors if n in names
            ]
        found = {DEFAULT_DETECTOR, *(card.name for own in cards.values() for card in own)}
        for name in sorted(set(self.method.detectors) - found):
            raise InputError(
                f"No scheme here has a detector '{name}': train it, or give --weights."
            )
        return cards

    def _about(self, case: Case, cards: list[DetectorCard]) -> list[object]:
        weights, shelf = self.simulation.weights, self.simulation.shelf
        scheme, codec = "keyed", "grid"
        if case.scheme not in BASELINES:
            scheme, codec = case.scheme, case.settings().codec or ""
        models = SCHEMES[scheme].sender(weights, Key.throwaway(0)).models(codec)
        detectors = [(card.name, shelf.fingerprint(case.scheme, card.name)) for card in cards]
        method = self.method.model_dump(exclude={"detectors", "max_clips"})
        code = [own_code(), SCHEMES.code(scheme), CHANNELS.code(case.channel)]
        if code[1]:  # A plug-in's scheme may use any codec and any weights.
            code += [*map(CODECS.code, sorted(CODECS)), weights.whole_fingerprint()]
            code.append(plugin_code(SCHEMES[scheme].module))
        return [code, weights.device.type, case.model_dump(), method, models, detectors]
