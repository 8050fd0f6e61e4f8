"""`covertlink evaluate`: from a folder of clips to results, tables and a report."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from covertlink.shared.experiments.records import Row, hardware, write_rows
from covertlink.shared.experiments.report import Section, write_csv, write_report
from covertlink.shared.experiments.simulation import Simulation
from covertlink.shared.experiments.sweep import figures
from covertlink.shared.experiments.sweep.cases import Case, Grid, Method, pair_up
from covertlink.shared.experiments.sweep.running import Sweep
from covertlink.shared.experiments.sweep.summary import summarize
from covertlink.shared.experiments.sweep.trial import Trial
from covertlink.shared.media.folders import claim, portable
from covertlink.shared.schemes.registry import SCHEMES
from covertlink.shared.training import ranks

TRIMMING = (
    "A secret that does not fit is cut short, and scored on the share that was sent. That flatters "
    "it, so the plots cross such points out."
)
TRAINED_COSINE = "semcovert's presets, but for paper, train the cosine towards 0.88."
QUALITY = {
    **{"cover_psnr_db": "Cover PSNR", "cover_ssim": "SSIM", "cover_ms_ssim": "MS-SSIM"},
    **{"secret_psnr_db": "Secret PSNR", "secret_ssim": "SSIM", "secret_ms_ssim": "MS-SSIM"},
    **{"secret_sent_share": "Secret sent", "secret_loss_rate": "Secret lost"},
}
STEALTH = {
    **{"latent_mse": "Latent MSE", "latent_cosine": "Cosine", "latent_wasserstein": "Wasserstein"},
    **{"leak_psnr_db": "Leak PSNR", "leak_ssim": "Leak SSIM", "leak_weight": "Leak weight"},
    **{"false_extraction_rate": "False extraction", "false_extraction_mse": "Its MSE"},
}
DETECTION = {
    **{"auc": "AUC", "p_error": "P_E"},
    **{"detection_rate": "Detected", "false_alarm_rate": "False alarms"},
}


def evaluate(
    clips: Path,
    out: Path,
    grid: Grid,
    method: Method,
    simulation: Simulation,
    secrets: Path | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
) -> list[Row]:
    """Run again with the same `out`, it measures only what is new."""
    cases, pairs = grid.cases(), pair_up(clips, secrets, method)
    claim(out, "evaluation")
    trials = Sweep(cases, pairs, method, simulation, out / "work").run(progress)
    rows = summarize(trials, [pair.source for pair in pairs])
    if not ranks.LEADS:
        return rows
    settings = {"clips": portable(clips), **grid.model_dump(), **method.model_dump()}
    pairing = [pair.record() for pair in pairs]
    write_rows(out / "results.json", rows, settings=settings, pairing=pairing)
    write_csv(out / "results.csv", map(_flat, rows))
    write_csv(
        out / "clips.csv",
        (
            {"cover": pair.cover.name, "secret": pair.secret.name, **case.model_dump()}
            | trial.model_dump(include={"seed", "refusal", "trimmed"})
            | trial.figures
            for case, own in trials.items()
            for pair, trial in zip(pairs, own, strict=True)
        ),
    )
    about: list[Sequence[object]] = [(k, json.dumps(v)) for k, v in (settings | hardware()).items()]
    sections = [
        *_findings(rows),
        Section(f"Frames of {pairs[0].cover.name}", frames=frames_of(trials)),
        Section("Settings", table=[("Setting", "Value"), *about]),
    ]
    write_report(out, f"CovertLink on {clips.resolve().name}", sections)
    return rows


def frames_of(trials: Mapping[Case, Sequence[Trial]]) -> dict[str, dict[str, str]]:
    """The first clip's, side by side."""
    return {
        f"{case.title}, at {case.snr_db:g} dB": {
            name.replace("_", "'s ").capitalize(): data for name, data in own[0].pictures.items()
        }
        for case, own in trials.items()
        if own[0].pictures
    }


def _findings(rows: Sequence[Row]) -> list[Section]:
    drawn = figures.draw_all(rows)
    curves = {name: drawn.pop(name) for name in figures.QUALITIES if name in drawn}
    schemes = [name for name in dict.fromkeys(row["scheme"] for row in rows) if name in SCHEMES]
    assumed = [f"{name}: {SCHEMES[name].assumes}" for name in schemes if SCHEMES[name].assumes]
    notes = ["Means over clips, with 95% intervals over whole source videos.", TRIMMING]
    for row in rows:
        case = f"{row['title']}, at {row['snr_db']:g} dB"
        notes += [f"{case}: {row['refused']} refused. {row['refusal']}"] * bool(row["refused"])
        notes += [f"{case}: {row['trimmed']} secrets were cut short to fit."] * bool(row["trimmed"])
    invalid = {
        f"{r['title']}, {k}: invalid for some or all clips. {v}"
        for r in rows
        for k, v in r["objections"].items()
    }
    judged = [
        {**row, **found, "title": f"{row['title']}: {name}"}
        for row in rows
        for name, found in row["detection"].items()
    ]
    fvd = {key: key.replace("_", " ") for row in rows for key in row if "_fvd_" in key}
    trained = [TRAINED_COSINE] * ("semcovert" in schemes)
    return [
        Section("Quality", notes, curves, _table(rows, QUALITY | fvd)),
        Section("Detection", assumed + sorted(invalid), drawn, _table(judged, DETECTION, "chunks")),
        Section("Latents, leakage and false extraction", trained, table=_table(rows, STEALTH)),
    ]


def _table(rows: Sequence[Row], columns: Mapping[str, str], *counts: str) -> list[list[object]]:
    def cell(row: Row, key: str) -> str:
        if row.get(key) is None:
            return ""
        form = ".2f" if key.endswith("_db") else ".2g" if 0 < row[key] < 0.01 else ".3f"
        span = row["intervals"].get(key) if key.endswith(("psnr_db", "auc", "p_error")) else None
        return f"{row[key]:{form}}" + (f" ({span[0]:{form}}–{span[1]:{form}})" if span else "")

    counts = "clips", *counts
    table: list[list[object]] = [["Case", "SNR", *map(str.capitalize, counts), *columns.values()]]
    for row in sorted(rows, key=lambda row: row["title"]):
        if any(cells := [cell(row, key) for key in columns]):
            table.append([row["title"], f"{row['snr_db']:g}", *(row[c] for c in counts), *cells])
    return table


def _flat(row: Row) -> Row:
    flat = {key: value for key, value in row.items() if not isinstance(value, dict)}
    spans = dict(row["intervals"])
    for name, found in row["detection"].items():
        flat |= {f"{name}_{key}": found[key] for key in ("chunks", *DETECTION)}
        spans |= {f"{name}_{key}": found["intervals"][key] for key in DETECTION}
    for key, span in spans.items():
        flat |= {f"{key}_low": span[0], f"{key}_high": span[1]} if span else {}
    return flat
