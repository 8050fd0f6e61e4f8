"""A report: one HTML file that needs nothing else, with its figures also as PDF."""

import base64
import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jinja2 import Environment
from matplotlib.figure import Figure

from covertlink.shared.experiments.records import Row
from covertlink.shared.files import write_whole

TEMPLATE = Path(__file__).with_name("report.html.j2")


@dataclass
class Section:
    title: str
    notes: Sequence[str] = ()
    figures: Mapping[str, Figure] = field(default_factory=dict)
    """By file name."""
    table: Sequence[Sequence[object]] = ()
    """The heading first."""
    frames: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """Rows of base64 JPEGs, each with its caption."""


def write_report(folder: Path, title: str, sections: Sequence[Section]) -> None:
    (folder / "figures").mkdir(exist_ok=True)
    drawn = {}
    for name, figure in (item for section in sections for item in section.figures.items()):
        figure.savefig(folder / "figures" / f"{name}.pdf")
        figure.savefig(file := io.BytesIO(), format="svg")
        drawn[name] = base64.b64encode(file.getvalue()).decode()
    template = Environment(autoescape=True).from_string(TEMPLATE.read_text("utf-8"))
    page = template.render(title=title, sections=sections, drawn=drawn)
    write_whole(folder / "report.html", page.encode(errors="replace"))


def write_csv(path: Path, rows: Iterable[Row]) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    safe = [
        {
            k: f"'{v}" if isinstance(v, str) and v[:1] in set("=+-@\t\r") else v
            for k, v in row.items()
        }
        for row in rows
    ]
    writer = csv.DictWriter(text := io.StringIO(), [*dict.fromkeys(k for row in safe for k in row)])
    writer.writeheader()
    writer.writerows(safe)
    write_whole(path, text.getvalue().encode(errors="replace"))
