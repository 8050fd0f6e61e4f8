"""`covertlink evaluate` and `covertlink reproduce`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from covertlink.services.cli import options
from covertlink.services.cli.options import many

if TYPE_CHECKING:
    from covertlink.shared.experiments.simulation import Simulation

FOLDER: dict[str, Any] = {"exists": True, "file_okay": False}
Out = Annotated[Path, typer.Option(help="A new folder, or one from an earlier run to go on with.")]
Fvd = Annotated[bool, typer.Option(help="Also measure FVD. It needs the fvd extra.")]


def evaluate(
    context: typer.Context,
    clips: Annotated[Path, typer.Argument(help="Videos, or folders of frames.", **FOLDER)],
    out: Out = Path("evaluation"),
    schemes: Annotated[list[str] | None, many("--scheme", "semcovert and keyed")] = None,
    codecs: Annotated[list[str] | None, many("--codec", "each scheme's best")] = None,
    channels: Annotated[list[str] | None, many("--channel", "awgn")] = None,
    snrs_db: Annotated[list[float] | None, many("--snr", "5, 15 and 25", "Bob's.")] = None,
    capacity_ratios: Annotated[
        list[float] | None, many("--capacity-ratio", "1", "Public traffic is always sent too.")
    ] = None,
    willie_snrs_db: Annotated[list[float] | None, many("--willie-snr", "Bob's")] = None,
    design_snr_db: options.DesignSnr = None,
    dither: Annotated[bool, typer.Option(help="keyed: without it, a plain public link.")] = True,
    detectors: Annotated[list[str] | None, many("--detector", "ensemble")] = None,
    baselines: Annotated[
        list[str] | None, many("--baseline", False, "softcast, digital, digital-fixed or pixel.")
    ] = None,
    attacks: Annotated[list[str] | None, many("--attack", False, "fgsm, pgd, cw or noise.")] = None,
    attack_power_db: Annotated[
        float, typer.Option("--attack-power", help="In dB, against the signal's.")
    ] = -25,
    fvd: Fvd = False,
    secrets: Annotated[
        Path | None, typer.Option(show_default="a seeded pairing of the clips", **FOLDER)
    ] = None,
    max_clips: Annotated[int | None, typer.Option(help="A seeded choice of this many.")] = None,
    max_frames: Annotated[int | None, typer.Option(help="From the start of each clip.")] = None,
    seed: options.Seed = 0,
    weights: options.Weights = None,
) -> None:
    """Sweep over a folder of clips, and write a report. The same command again resumes it."""
    given = {name: value for name, value in locals().items() if value not in (None, [])}
    from covertlink.services.cli.display import console, progress_bar
    from covertlink.shared.experiments.sweep import evaluation
    from covertlink.shared.experiments.sweep.cases import Grid, Method
    from covertlink.shared.training import ranks

    if options.is_typed(context, "attack_power_db") and not attacks:
        raise typer.BadParameter("--attack-power needs --attack.")
    grid = Grid(**{name: given[name] for name in given.keys() & Grid.model_fields})
    method = Method(**{name: given[name] for name in given.keys() & Method.model_fields})
    simulation = _simulation(context, weights)
    together = ranks.together(simulation.weights.device)
    with together, progress_bar("Evaluating", shown=ranks.LEADS) as advance:
        evaluation.evaluate(clips, out, grid, method, simulation, secrets, advance)
    if ranks.LEADS:
        console.print(f"The report is {out / 'report.html'}", soft_wrap=True)


def reproduce(
    context: typer.Context,
    data: Annotated[
        Path | None, typer.Option(help="It holds ucf101, davis, mot and nyuv2.", **FOLDER)
    ] = None,
    out: Out = Path("reproduction"),
    preset: Annotated[
        Literal["quick", "full"] | None,
        typer.Option(help="quick runs on the samples.", show_default="full, if there is --data"),
    ] = None,
    only: Annotated[
        list[str] | None, many("--only", "all", "One part, named as its file is.")
    ] = None,
    codec: Annotated[Literal["grid", "wan"], typer.Option(help="SemCovert's.")] = "grid",
    fvd: Fvd = False,
    weights: options.Weights = None,
) -> None:
    """Run both papers' experiments, and set their figures beside ours. It resumes."""
    if preset and (preset == "full") != bool(data):
        raise typer.BadParameter("The full preset needs --data, and the quick one takes none.")
    from covertlink.services.cli.display import console, progress_bar
    from covertlink.shared.experiments.reproduce.running import Reproduction

    reproduction = Reproduction(data, out, _simulation(context, weights), codec, fvd)
    for part in reproduction.pending(only or []):
        with progress_bar(part) as advance:
            reproduction.run(part, advance)
    reproduction.report()
    console.print(f"The report is {out / 'report.html'}", soft_wrap=True)


def _simulation(context: typer.Context, weights: Path | None) -> "Simulation":
    from covertlink.services.config import Config
    from covertlink.shared.experiments.simulation import Simulation

    if weights and options.is_typed(context, "weights"):
        options.check_holds_weights(weights)
    return Simulation(weights, str(Config().torch_device(busy_processes=1)))
