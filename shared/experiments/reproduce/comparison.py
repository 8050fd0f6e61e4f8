"""Sets our figures beside those of reference.toml."""

import math
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from covertlink.shared.experiments.records import Row

REFERENCE = tomllib.loads(Path(__file__).with_name("reference.toml").read_text("utf-8"))
PAPER_SNR_DB, HALVED_NOISE_SNR_DB = 25, 28
KEY = (
    "Each cell is ours, then the paper's in brackets. “–” was not measured, and “?” is missing "
    "from our copy of the paper."
)


@dataclass(frozen=True)
class Comparison:
    """One of a paper's tables or figures."""

    experiment: Row
    parts: Mapping[str, Sequence[Row]]

    @property
    def title(self) -> str:
        return str(self.experiment["where"])

    def differences(self) -> list[str]:
        each = (row["differs"] for row in self.rows() if row["status"] == "substituted")
        return [*dict.fromkeys(text for texts in each for text in texts)]

    def rows(self) -> Iterator[Row]:
        """A row at exactly the paper's SNR is followed by one at 28 dB, where we have that."""
        for row in self.experiment["rows"]:
            match = self.experiment["match"] | row.get("match", {})
            yield self._row(row, match, row["label"])
            if match.get("snr_db") == PAPER_SNR_DB:
                label = f"{row['label']}, at {HALVED_NOISE_SNR_DB} dB"
                again = self._row(row, match | {"snr_db": HALVED_NOISE_SNR_DB}, label)
                yield from [again] if again["status"] != "not run" else []

    def table(self) -> list[list[str]]:
        columns = [*self.experiment["columns"]]
        body = [
            [row["label"], *(_cell(row, column) for column in columns), row["status"]]
            for row in self.rows()
        ]
        return [["", *columns, "Status"], *body]

    def _row(self, row: Row, match: Row, label: str) -> Row:
        experiment = self.experiment
        part = self.parts.get(row.get("part") or experiment["part"], [])
        found = [
            measured
            for measured in part
            if row.get("run", True)
            and all(
                measured.get(k) in (v if isinstance(v, list) else [v]) for k, v in match.items()
            )
        ]
        ours = {
            column: _figure(found, path.format(role=row.get("role", "")))
            for column, path in experiment["columns"].items()
        }
        paper = REFERENCE["papers"][experiment["paper"]]
        on_grid = any(measured.get("codec") != "wan" for measured in found)
        differs = [
            on_grid and paper.get("differs_on_grid"),
            *(x.get("differs") for x in (experiment, row)),
        ]
        differs += [measured.get("differs") for measured in found[:1]]
        shares = [measured.get("secret_sent_share", 1) for measured in found]
        paths = (path.format(role=row.get("role", "")) for path in experiment["columns"].values())
        if min(shares, default=1) < 1 and any(path.startswith("secret_") for path in paths):
            differs.append("A secret that does not fit is cut short, and scored on what was sent.")
        ran = any(value is not None for value in ours.values())
        theirs = (None if math.isnan(value) else value for value in row.get("paper", []))
        return {
            "paper": experiment["paper"],
            "where": experiment["where"],
            "label": label,
            "ours": ours,
            "theirs": dict(zip(ours, theirs, strict=False)),
            "status": "not run" if not ran else "substituted" if any(differs) else "reproduced",
            "differs": [text for text in differs if text],
        }


def compare(parts: Mapping[str, Sequence[Row]]) -> list[Comparison]:
    return [Comparison(experiment, parts) for experiment in REFERENCE["experiments"]]


def _figure(rows: Sequence[Row], path: str) -> float | str | None:
    values: list[Any] = [*rows]
    for key in path.split("."):
        values = [
            value[key]
            for value in values
            if value.get(key) is not None and value.get("valid", True)
        ]
    if values and isinstance(values[0], list):
        return " ".join(values[0])
    return fmean(values) if values else None


def _cell(row: Row, column: str) -> str:
    def shown(value: float | str | None, blank: str, digits: int) -> str:
        if value is None or isinstance(value, str):
            return value or blank
        return (f"{value:.{digits}g}" if value < 1000 else f"{value:,.0f}").replace("-", "−")

    ours = row["ours"][column]
    text = shown(ours, "–", 4 if isinstance(ours, float) and 10 <= ours < 100 else 3)
    return f"{text} ({shown(row['theirs'][column], '?', 5)})" if row["theirs"] else text
