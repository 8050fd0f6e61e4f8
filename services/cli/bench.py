"""`covertlink bench`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from covertlink.services.cli.options import many


def bench(
    out: Annotated[Path, typer.Option(help="A new file.")] = Path("bench.json"),
    schemes: Annotated[list[str] | None, many("--scheme", "the built-in three")] = None,
    heights: Annotated[list[int] | None, many("--height", "240, 480 and 1080")] = None,
    lengths_s: Annotated[list[float] | None, many("--seconds", "1 and 60")] = None,
    interfaces: Annotated[
        list[str] | None, many("--interface", "rest, command, python and live")
    ] = None,
    paper: Annotated[
        bool, typer.Option(help="Also time the paper's architecture. It needs the wan extra.")
    ] = True,
) -> None:
    """Time each scheme through each interface, beside x264. All of it takes hours on a CPU."""
    from covertlink.services.benchmark import INTERFACES, SIZES, Benchmark
    from covertlink.services.cli.display import console
    from covertlink.shared.errors import InputError, extra
    from covertlink.shared.experiments.records import write_rows
    from covertlink.shared.schemes.registry import SCHEMES

    if set(heights or []) - set(SIZES) or set(interfaces or []) - set(INTERFACES):
        raise InputError(f"Choose heights from {[*SIZES]}, and interfaces from {[*INTERFACES]}.")
    if not all(0 < seconds <= 3600 for seconds in lengths_s or []):
        raise InputError("--seconds must be above 0, and at most 3600.")
    if out.exists():
        raise InputError(f"{out} exists: choose another --out.")
    if paper:
        extra("diffusers", "wan")
    names = [SCHEMES.checked(name) for name in schemes or SCHEMES.built_in]
    plan = names, heights or [*SIZES], lengths_s or [1, 60], interfaces or INTERFACES
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for row in Benchmark(Path(scratch)).rows(*plan, paper):
            rows.append(row)
            write_rows(out, rows)
            shown = {k: f"{v:.4g}" if isinstance(v, float) else v for k, v in row.items()}
            console.print(*(f"{name}={value}" for name, value in shown.items()), soft_wrap=True)
