"""A calibrated detector, and where detectors are kept."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from covertlink.shared.detectors.calibration import bars_at
from covertlink.shared.detectors.cards import Conditions, DetectorCard, Null, card_among
from covertlink.shared.detectors.ensemble import Ensemble
from covertlink.shared.detectors.registry import DETECTORS
from covertlink.shared.errors import InputError
from covertlink.shared.link.equalizer import unfaded
from covertlink.shared.link.signal import Received
from covertlink.shared.link.snr import snr_db_of
from covertlink.shared.provenance import fingerprint
from covertlink.shared.weights import store


def as_seen(chunk: Received, null: Null) -> Received:
    """Against the plain link the header would give the answer away, so only the signal counts."""
    chunk = unfaded(chunk)
    if null == "own":
        return chunk
    return replace(chunk, header=replace(chunk.header, design_snr_db=None, salt=b""))


def conditions_of(chunk: Received, null: Null) -> Conditions:
    return Conditions(
        snr_db=snr_db_of(chunk.noise_variance),
        pixels=chunk.header.geometry.pixels,
        design_snr_db=chunk.header.design_snr_db if null == "own" else None,
    )


@dataclass(frozen=True)
class TrainedDetector:
    model: Ensemble
    card: DetectorCard


class Watch:
    """One detector following one transmission. Scores are margins: above zero is an alarm."""

    def __init__(self, detector: TrainedDetector) -> None:
        self.detector = detector
        self._seen, self._total = 0, -np.inf

    def see(self, chunk: Received) -> tuple[float, float]:
        """This chunk's score, and that of all the chunks so far."""
        card = self.detector.card
        evidence = self.detector.model.score(as_seen(chunk, card.null))
        self._seen, self._total = self._seen + 1, np.logaddexp(self._total, evidence)
        pooled = float(self._total - np.log(self._seen))  # `metrics.detection.pool`, as it goes.
        bars = bars_at(card.thresholds, conditions_of(chunk, card.null), self._seen)
        return evidence - bars[0], pooled - bars[1]


class DetectorShelf:
    """The shipped detectors and those in the user's folders. New ones go in the first folder."""

    def __init__(
        self,
        folders: Iterable[Path] = (),
        device: torch.device | str = "cpu",
        own: Path | None = None,
    ) -> None:
        """Each of `folders` has them in detectors/. `own` has them directly, and comes first."""
        self.folders = [own] if own else []
        self.folders += [folder / "detectors" for folder in (*folders, store.SHIPPED)]
        self.device = device
        self._saving = threading.Lock()
        self._weights: dict[Path, store.Weights] = {}

    def cards(self, scheme: str = "*") -> list[DetectorCard]:
        return [self._card(path) for _, path in sorted(self._paths(scheme).items())]

    def get(self, scheme: str, name: str) -> TrainedDetector:
        if (path := self._paths(scheme).get((scheme, name))) is None:
            blank = Ensemble({"energy": DETECTORS["energy"]()})
            return TrainedDetector(blank, card_among(self.cards(scheme), scheme, name))
        weights = self._weights.setdefault(path.parent, store.Weights(path.parent, self.device))
        model = weights.load(name, lambda c: Ensemble({m: DETECTORS[m]() for m in c["members"]}))
        return TrainedDetector(model, self._card(path))

    def fingerprint(self, scheme: str, name: str) -> str:
        path = self._paths(scheme).get((scheme, name))
        if path is None:
            return ""
        return fingerprint(path.read_text("utf-8"), self._card(path).code_changed)

    def is_taken(self, scheme: str, name: str) -> bool:
        return (self.folders[0] / scheme / f"{name}.json").exists()

    def check_free(self, scheme: str, name: str) -> None:
        if self.is_taken(scheme, name):
            raise InputError(f"{scheme} already has a detector '{name}': choose another name.")

    def add(self, detector: TrainedDetector) -> None:
        card = detector.card
        stored = store.Card(
            format_version=2,
            config={"members": list(detector.model.members)},
            data=card.data,
            command=card.command,
            scores=card.model_dump(mode="json", exclude={"data", "command", "code_changed"}),
        )
        with self._saving:
            self.check_free(card.scheme, card.name)
            store.save(
                self.folders[0] / card.scheme, card.name, detector.model.state_dict(), stored
            )

    def _paths(self, scheme: str) -> dict[tuple[str, str], Path]:
        found = (path for folder in self.folders[::-1] for path in folder.glob(f"{scheme}/*.json"))
        return {(path.parent.name, path.stem): path for path in found}

    def _card(self, path: Path) -> DetectorCard:
        card = store.Weights(path.parent).card(path.stem)
        found = DetectorCard(**card.scores, data=card.data, command=card.command)
        if found.code and found.kind in DETECTORS:
            found.code_changed = found.code != DETECTORS.code(found.kind)
        return found
