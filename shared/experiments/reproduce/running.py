"""`covertlink reproduce`: each part is measured once, into PART.json, and then all are compared."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from covertlink.shared.detectors.cards import DEFAULT_DETECTOR
from covertlink.shared.errors import InputError
from covertlink.shared.experiments.records import Row, read_rows, select, write_rows
from covertlink.shared.experiments.report import Section, write_report
from covertlink.shared.experiments.reproduce import comparison, detection, dualpath, latency, plans
from covertlink.shared.experiments.simulation import Simulation
from covertlink.shared.experiments.sweep import figures
from covertlink.shared.experiments.sweep.cases import Case, Method, pair_up
from covertlink.shared.experiments.sweep.evaluation import frames_of
from covertlink.shared.experiments.sweep.running import Sweep
from covertlink.shared.experiments.sweep.summary import summarize
from covertlink.shared.files import write_whole
from covertlink.shared.link.geometry import BLOCK, CHUNK_FRAMES, SYMBOLS_PER_BLOCK
from covertlink.shared.media import samples
from covertlink.shared.media.folders import claim
from covertlink.shared.provenance import check_unchanged, folder_fingerprint, own_code
from covertlink.shared.schemes.keys import Key
from covertlink.shared.schemes.registry import SCHEMES
from covertlink.shared.training.footage import split_footage

FOLDERS = {
    **{"ucf101": "ucf101/test", "davis": "davis", "mot": "mot", "attacks": "ucf101/test"},
    **{"detection": "ucf101/train", "latency": "", "dualpath": "nyuv2"},
    **{"beyond-ucf101": "ucf101/test", "beyond-davis": "davis", "beyond-mot": "mot"},
    "ablations": "nyuv2",
}
"""What each part needs in the data folder."""
QUICK_PARTS = ("ucf101", "attacks", "detection", "latency", "beyond-ucf101")
ON_THE_SAMPLES = "The bundled samples stand in for the data, so this only shows the method."
Progress = Callable[[float], None]


@dataclass(frozen=True)
class Reproduction:
    data: Path | None
    """None is the quick preset."""
    out: Path
    simulation: Simulation
    codec: str = "grid"
    fvd: bool = False

    def pending(self, only: Sequence[str]) -> list[str]:
        """The parts that have their data, and no result yet."""
        data, weights = self.data, self.simulation.weights
        possible = [p for p, f in FOLDERS.items() if (data / f).is_dir()] if data else QUICK_PARTS
        for part in sorted(set(only) - set(possible)):
            raise InputError(
                f"The part '{part}' cannot run here: choose from {', '.join(possible)}."
            )
        if possible == ["latency"]:
            raise InputError(f"{data} has none of ucf101/test, davis, mot and nyuv2: check it.")
        used = [("semcovert", self.codec), ("dualpath", "resnet34")]
        used += [("keyed", codec) for codec in plans.CODECS]
        models = [SCHEMES[s].sender(weights, Key.throwaway(0)).models(c) for s, c in used]
        shelf = self.simulation.shelf
        facts: dict[str, object] = {
            "options": [bool(data), self.fvd, self.codec],
            "weights": models,
            "detectors": [shelf.fingerprint(scheme, DEFAULT_DETECTOR) for scheme, _ in used],
            "code": own_code(),
        }
        for name in sorted({FOLDERS[p].partition("/")[0] for p in FOLDERS if data} - {""}):
            folder = Path(data or "", name)
            facts |= {f"{name} data": folder_fingerprint(folder)} if folder.is_dir() else {}
        claim(self.out, "reproduction")
        (record := self.out / "work" / "inputs.json").parent.mkdir(exist_ok=True)
        if any(self._path(part).exists() for part in FOLDERS) and not record.exists():
            raise InputError(f"{self.out} is from an earlier release: use a new --out.")
        check_unchanged(record, facts)
        return [part for part in only or possible if not self._path(part).exists()]

    def run(self, part: str, progress: Progress) -> None:
        dataset, weights = part.removeprefix("beyond-"), self.simulation.weights
        if part == "attacks":
            rows = self._sweep(part, plans.attacks(self.codec), progress, CHUNK_FRAMES)
            rows = [row | _losses(rows[0], row) for row in rows]
        elif part == "detection":
            rows = [*self._detection(progress)]
        elif part == "latency":
            rows = [*latency.measure(weights, self.codec, latency.SIZES[: 3 if self.data else 1])]
        elif part == "dualpath":
            rows = [*dualpath.measure(weights, dualpath.scenes_in(self._folder(part)))]
        elif part == "ablations":
            rows = [*self._ablations(progress)]
        elif part == dataset:
            rows = self._sweep(part, plans.semcovert(dataset, self.codec, not self.data), progress)
        else:
            rows = self._sweep(part, plans.beyond(dataset, not self.data), progress)
        caveat = {} if self.data or part == "latency" else {"differs": ON_THE_SAMPLES}
        write_rows(self._path(part), [row | caveat for row in rows])
        progress(1)

    def report(self) -> None:
        parts = {part: read_rows(self._path(part)) for part in FOLDERS if self._path(part).exists()}
        comparisons = comparison.compare(parts)
        write_rows(self._path("comparison"), (row for c in comparisons for row in c.rows()))
        sections = []
        for name, paper in comparison.REFERENCE["papers"].items():
            sections.append(Section(paper["title"], [paper["note"], comparison.KEY]))
            for each in (c for c in comparisons if c.experiment["paper"] == name):
                notes = [
                    f"The paper: {each.experiment['conditions']}",
                    " ".join(each.differences()),
                ]
                sections.append(Section(each.title, notes, table=each.table()))
        noisy = select(parts.get("detection", []), knowledge="transmission", valid=True)
        if rocs := {f"M/N = {row['capacity_ratio']:g}": row["roc"] for row in noisy}:
            drawn = {"figure_4": figures.roc(rocs, "Against each transmission's label")}
            sections.append(Section("SemCovert's figure 4", figures=drawn))
        for part, rows in parts.items():
            if part.removeprefix("beyond-") in ("ucf101", "davis", "mot"):
                curves = [row for row in rows if row["capacity_ratio"] in (0, 1)]
                drawn = {f"{part}_{m}": figures.quality(curves, m) for m in ("psnr_db", "ssim")}
                kept = self.out / "work" / f"{part}-frames.json"
                frames = json.loads(kept.read_bytes()) if kept.exists() else {}
                sections.append(Section(f"Curves and frames: {part}", [], drawn, [], frames))
        write_report(self.out, "Two papers, beside CovertLink", sections)

    def _path(self, part: str) -> Path:
        return self.out / f"{part}.json"

    def _folder(self, part: str) -> Path:
        return self.data / FOLDERS[part] if self.data else samples.COVER.parent

    def _sweep(
        self, part: str, cases: list[Case], progress: Progress, most: int | None = None
    ) -> list[Row]:
        quick = {"max_frames": most or 25, "max_clips": 2}
        method = Method.model_validate(
            {"fvd": self.fvd} | ({"max_frames": most} if self.data else quick)
        )
        folder = self._folder(part)
        secrets = self._folder("davis") if folder.name == "mot" else None
        pairs = pair_up(folder, secrets, method)
        trials = Sweep(cases, pairs, method, self.simulation, self.out / "work").run(progress)
        shown = {c: t for c, t in trials.items() if c.snr_db == 25 and c.capacity_ratio == 1}
        write_whole(
            self.out / "work" / f"{part}-frames.json", json.dumps(frames_of(shown)).encode()
        )
        rows = summarize(trials, [pair.source for pair in pairs])
        for row, own in zip(rows, trials.values(), strict=True):
            hidden = [flag for trial in own for flag in trial.hidden] or [False]
            videos = 1 + sum(hidden) / len(hidden)
            row["compression_ratio"] = SYMBOLS_PER_BLOCK / (3 * CHUNK_FRAMES * BLOCK**2 * videos)
            for found in row["detection"].values():
                del found["roc"]
        return rows

    def _detection(self, progress: Progress) -> Iterator[Row]:
        """Figures 1 and 4."""
        runs = [("informed", snr_db, 1.0) for snr_db in (0, 10, 30)]
        runs += [("transmission", 25, ratio) for ratio in (*plans.RATIOS, 1)]
        if self.data:
            footage, pairs = detection.footage_in(self.data / "ucf101"), (200, 71, 62)
        else:
            footage = split_footage([(p, p.name) for p in (samples.COVER, samples.SECRET)], 0)[0]
            pairs, runs = (12, 4, 4), runs[3:4]
        weights = self.simulation.weights
        signals = detection.sent(weights, footage, pairs, scheme="semcovert", codecs=[self.codec])
        for done, (knowledge, snr_db, ratio) in enumerate(runs, 1):
            thinned, about = detection.thinned(signals, ratio), {"capacity_ratio": ratio}
            yield from detection.judged(thinned, snr_db, ["r3d"], about, knowledge=knowledge)
            progress(done / len(runs))

    def _ablations(self, progress: Progress) -> Iterator[Row]:
        folder, device = self._folder("ablations"), self.simulation.weights.device
        scenes = dualpath.scenes_in(folder)
        for done, preset in enumerate(dualpath.ABLATIONS, 1):
            yield dualpath.ablation(folder, scenes, self.out / "work", preset, device)
            progress(done / len(dualpath.ABLATIONS))


def _losses(clean: Row, attacked: Row) -> Row:
    lost = {f"{k}_lost": clean[k] - attacked[k] for k in clean if k.endswith(("psnr_db", "ssim"))}
    return lost | {f"{k}_gained": attacked[k] - clean[k] for k in clean if "_fvd_" in k}
