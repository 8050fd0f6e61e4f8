"""Progress bars and tables."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import Progress, TextColumn
from rich.table import Table

if TYPE_CHECKING:
    from covertlink.services.views import TransmissionView

console = Console(markup=False, highlight=False)


@contextmanager
def progress_bar(title: str, shown: bool = True) -> Iterator[Callable[..., None]]:
    """Gives a function that takes the fraction done and, optionally, a remark."""
    columns = *Progress.get_default_columns(), TextColumn("{task.fields[remark]}")
    with Progress(*columns, console=Console(stderr=True), disable=not shown) as bar:
        task = bar.add_task(title, total=1, remark="")
        yield lambda fraction, remark="": bar.update(task, completed=fraction, remark=remark)


def show_results(views: Mapping[str, "TransmissionView"]) -> None:
    from covertlink.shared.schemes.registry import SCHEMES

    table = Table("", "Cover", "Secret", "Chunks hiding", "Bob", "Alarms", "Willie")
    objections = set()
    for title, view in views.items():
        assert view.metrics and view.willie and view.bob
        metrics = view.metrics
        table.add_row(
            title,
            "classes" if view.legend else _decibels(metrics.cover_psnr_db),
            "depth" if "bob_depth" in view.outputs else _decibels(metrics.secret_psnr_db),
            f"{len(view.hidden_chunks or [])} of {metrics.chunks}",
            view.bob.status + (", trimmed" if view.bob.trimmed else ""),
            str(sum(score > 0 for score in view.willie.scores)),
            view.willie.verdict,
        )
        if view.willie.objection:
            objections.add(f"Willie's detector is invalid here. {view.willie.objection}")
    console.print(table, *objections, sep="\n")
    for name in {v.settings.scheme for v in views.values() if v.settings.design_snr_db is not None}:
        console.print(f"{name}: {SCHEMES[name].assumes}" if name in SCHEMES else "")


def _decibels(value: float | None) -> str:
    return "" if value is None else f"{value:.1f} dB"
