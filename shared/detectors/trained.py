"""A calibrated detector, and where detectors are kept."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from covertlink.shared.detectors.cards import DetectorCard, Null, Threshold
from covertlink.shared.detectors.ensemble import MEMBERS, Ensemble
from covertlink.shared.errors import InputError
from covertlink.shared.link.signal import Received
from covertlink.shared.link.snr import snr_db_of
from covertlink.shared.metrics.detection import pool
from covertlink.shared.weights import store


def as_seen(chunk: Received, null: Null) -> Received:
    """Against the plain link the header would give the answer away, so only the signal counts."""
    if null == "own":
        return chunk
    return replace(chunk, header=replace(chunk.header, design_snr_db=None, salt=b""))


def threshold_at(thresholds: list[Threshold], noise_variance: float) -> Threshold:
    """Interpolates between the calibrated SNRs."""
    snr_db = snr_db_of(noise_variance)
    levels, *columns = zip(*((t.snr_db, t.chunk, t.pooled) for t in thresholds), strict=True)
    chunk, pooled = (float(np.interp(snr_db, levels, column)) for column in columns)
    return Threshold(snr_db=snr_db, chunk=chunk, pooled=pooled)


@dataclass(frozen=True)
class TrainedDetector:
    model: Ensemble
    card: DetectorCard


class Watch:
    """One detector following one transmission. Scores are margins: above zero is an alarm."""

    def __init__(self, detector: TrainedDetector) -> None:
        self.detector = detector
        self._evidence: list[float] = []

    def see(self, chunk: Received) -> tuple[float, float]:
        """This chunk's score, and that of all the chunks so far."""
        card = self.detector.card
        threshold = threshold_at(card.thresholds, chunk.noise_variance)
        self._evidence.append(self.detector.model.score(as_seen(chunk, card.null)))
        return self._evidence[-1] - threshold.chunk, pool(self._evidence) - threshold.pooled


class DetectorShelf:
    """The shipped detectors and those in the user's folders. New ones go in the first folder."""

    def __init__(self, folders: Iterable[Path] = (), device: torch.device | str = "cpu") -> None:
        self.folders = [folder / "detectors" for folder in (*folders, store.SHIPPED)]
        self.device = device
        self._saving = threading.Lock()
        self._weights: dict[Path, store.Weights] = {}

    def cards(self) -> list[DetectorCard]:
        found = {(path.parent.name, path.stem) for f in self.folders for path in f.glob("*/*.json")}
        return [self.get(scheme, name).card for scheme, name in sorted(found)]

    def get(self, scheme: str, name: str) -> TrainedDetector:
        known = {p.stem: p.parent for f in self.folders[::-1] for p in (f / scheme).glob("*.json")}
        if name not in known:
            raise InputError(f"{scheme} has no detector '{name}': choose from {sorted(known)}.")
        weights = self._weights.setdefault(known[name], store.Weights(known[name], self.device))
        model = weights.load(name, lambda c: Ensemble({m: MEMBERS[m]() for m in c["members"]}))
        card = weights.card(name)
        return TrainedDetector(
            model, DetectorCard(**card.scores, data=card.data, command=card.command)
        )

    def is_taken(self, scheme: str, name: str) -> bool:
        return (self.folders[0] / scheme / f"{name}.json").exists()

    def check_free(self, scheme: str, name: str) -> None:
        if self.is_taken(scheme, name):
            raise InputError(f"{scheme} already has a detector '{name}': choose another name.")

    def add(self, detector: TrainedDetector) -> None:
        card = detector.card
        stored = store.Card(
            config={"members": list(detector.model.members)},
            data=card.data,
            command=card.command,
            scores=card.model_dump(mode="json", exclude={"data", "command"}),
        )
        with self._saving:
            self.check_free(card.scheme, card.name)
            store.save(
                self.folders[0] / card.scheme, card.name, detector.model.state_dict(), stored
            )
