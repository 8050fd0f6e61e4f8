"""`covertlink train`."""

import re
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from covertlink.services.cli.options import (
    Channel,
    DesignSnr,
    OnceEach,
    Seed,
    Weights,
    is_typed,
    many,
)

if TYPE_CHECKING:
    from covertlink.shared.training.runs import TrainingRun

app = typer.Typer(help="Train a codec, a scheme or a detector.", no_args_is_help=True)

Data = Annotated[
    list[Path], typer.Option(exists=True, file_okay=False, help="A folder of clips. Repeatable.")
]
Out = Annotated[Path, typer.Option(help="Where the weights go; use it as COVERTLINK_WEIGHTS_DIR.")]
Val = Annotated[
    Path | None, typer.Option(exists=True, file_okay=False, help="Clips for the card's scores.")
]
Steps = Annotated[int | None, typer.Option(min=1, show_default="the preset's")]


@app.command(cls=OnceEach)
def grid(
    context: typer.Context,
    data: Data,
    out: Out = Path("runs"),
    val: Val = None,
    preset: Literal["default", "long", "tiny"] = "default",
    steps: Steps = None,
    seed: Seed = 0,
    weights: Weights = None,
) -> None:
    """Train the grid codec. The same command again resumes it."""
    from covertlink.shared.training.codec import PRESETS

    recipe = PRESETS[preset].cut_to(steps, seed)
    if not recipe.fine_tune and _starts_from(context, weights, out, "grid"):
        recipe = recipe.model_copy(update={"fine_tune": True})
    _train("grid", data, out, val, lambda run: run.grid(recipe, weights))


@app.command(cls=OnceEach)
def adaptive(
    context: typer.Context,
    data: Data,
    out: Out = Path("runs"),
    val: Val = None,
    preset: Literal["default", "long", "tiny"] = "default",
    steps: Steps = None,
    seed: Seed = 0,
    weights: Weights = None,
) -> None:
    """Train the adaptive codec. The same command again resumes it."""
    from covertlink.shared.training.adaptive import PRESETS

    recipe = PRESETS[preset].cut_to(steps, seed)
    if not recipe.fine_tune and _starts_from(context, weights, out, "adaptive"):
        recipe = recipe.model_copy(update={"fine_tune": True})
    _train("adaptive", data, out, val, lambda run: run.adaptive(recipe, weights))


@app.command(cls=OnceEach)
def semcovert(
    context: typer.Context,
    data: Data,
    out: Out = Path("runs"),
    val: Val = None,
    preset: Literal["default", "polish", "long", "paper", "tiny"] = "default",
    steps: Steps = None,
    seed: Seed = 0,
    weights: Weights = None,
    adversary: Annotated[
        float, typer.Option(min=0, help="The weight on fooling a detector that trains alongside.")
    ] = 0,
    fine_tune: Annotated[
        bool, typer.Option(help="Start from trained semcovert weights, not from the grid codec.")
    ] = False,
    codec: Literal["grid", "wan"] = "grid",
    backbone: Annotated[
        str | None,
        typer.Option(help="wan: a folder, or a repository on the hub.", show_default="Wan 2.1"),
    ] = None,
) -> None:
    """Train SemCovert's hider and extractor with its codec. The same command again resumes it."""
    from covertlink.shared.codecs.wan import REPOSITORY
    from covertlink.shared.training.semcovert import PRESETS

    base = PRESETS[preset]
    losses = base.weights.model_copy(update={"adversary": adversary})
    changes = {"weights": losses, "fine_tune": fine_tune or base.fine_tune}
    recipe = base.cut_to(steps, seed).model_copy(update=changes)
    if backbone and codec != "wan":
        raise typer.BadParameter("--backbone needs --codec wan.")
    if backbone and recipe.fine_tune:
        raise typer.BadParameter("Fine-tuning starts from trained weights: leave out --backbone.")
    if weights and is_typed(context, "weights") and not recipe.fine_tune:
        trained = not out.exists() or not weights.samefile(out)
        trained = trained and any(weights.glob("semcovert-*.safetensors"))
        if codec == "wan" or (trained and not (weights / "grid.safetensors").exists()):
            raise typer.BadParameter(f"This would use nothing in {weights}: add --fine-tune.")
    source = backbone or REPOSITORY if codec == "wan" else None
    _train("semcovert", data, out, val, lambda run: run.semcovert(recipe, weights, source))


@app.command(cls=OnceEach)
def dualpath(
    data: Annotated[
        Path,
        typer.Option(
            exists=True, file_okay=False, help="Cityscapes, or a folder of image/ label/ depth/."
        ),
    ],
    out: Out = Path("runs"),
    val: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            file_okay=False,
            help="Scenes for the card's scores.",
            show_default="a held-out tenth",
        ),
    ] = None,
    preset: Annotated[
        str, typer.Option(help="default, paper, reduced, tiny, a baseline or an ablation.")
    ] = "default",
    classes: Annotated[
        str, typer.Option(help="nyuv2, or names with commas between.", show_default="numbered")
    ] = "",
    steps: Annotated[
        int | None, typer.Option(min=1, help="Of the retraining.", show_default="the preset's")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Train the dual-path encoder and its two decoders. The same command again resumes it."""
    from covertlink.shared.errors import InputError
    from covertlink.shared.training.dualpath.recipes import PRESETS
    from covertlink.shared.training.dualpath.run import train_dualpath
    from covertlink.shared.training.dualpath.scenes import NYUV2_CLASSES

    if preset not in PRESETS:
        raise InputError(f"There is no preset '{preset}': choose from {', '.join(PRESETS)}.")
    base = PRESETS[preset]
    warm_up = base.warm_up.model_copy(update={"seed": seed})
    recipe = base.varied(steps=steps or base.steps, seed=seed, warm_up=warm_up)
    listed = [name.strip() for name in classes.split(",") if name.strip()]
    names = NYUV2_CLASSES if classes == "nyuv2" else listed
    _train("dualpath", [data], out, val, lambda run: train_dualpath(run, recipe, names))


@app.command(cls=OnceEach)
def detector(
    data: Data,
    scheme: Annotated[str, typer.Option(help="keyed, semcovert or dualpath.")],
    kinds: Annotated[
        list[str] | None,
        typer.Option(
            "--detector",
            help="energy, similarity, moments, lowbits, conv1d, r3d, ensemble, or a plug-in's. "
            "Repeatable.",
            show_default="ensemble",
        ),
    ] = None,
    snrs_db: Annotated[
        list[float] | None,
        typer.Option("--snr", help="Willie's SNR. Repeatable.", show_default="25"),
    ] = None,
    name: Annotated[
        str | None, typer.Option(show_default="its kind, and -plain for that null")
    ] = None,
    knowledge: Literal["informed", "transmission"] = "informed",
    capacity_ratio: Annotated[float, typer.Option(min=0.2, max=1)] = 1,
    codecs: Annotated[
        list[str] | None,
        typer.Option("--codec", help="Repeatable.", show_default="the scheme's best"),
    ] = None,
    channel: Channel = "awgn",
    design_snr_db: DesignSnr = None,
    null: Literal["own", "plain"] = "own",
    sizes: Annotated[
        list[str] | None,
        many("--size", "64x48 up to the largest clip's", "One more frame size to calibrate for."),
    ] = None,
    others: Annotated[
        list[Path] | None,
        typer.Option(
            "--calibrate-on",
            exists=True,
            file_okay=False,
            help="More clips, for the thresholds alone. Repeatable.",
        ),
    ] = None,
    chunks: Annotated[int, typer.Option(min=200, help="How much traffic to make.")] = 2000,
    out: Out = Path("runs"),
    weights: Weights = None,
    seed: Seed = 0,
) -> None:
    """Train detectors for Willie, with their controls. Run again, it skips those that are done."""
    from covertlink.services.cli.display import console, progress_bar
    from covertlink.services.config import Config
    from covertlink.shared.detectors.cards import TrainingBrief
    from covertlink.shared.detectors.registry import members_of
    from covertlink.shared.errors import InputError
    from covertlink.shared.training import ranks
    from covertlink.shared.training.detector import train_detectors
    from covertlink.shared.training.traffic import TrafficPlan, shared_out
    from covertlink.shared.weights import store

    if name and len(kinds or []) > 1:
        raise InputError("--name fits one --detector only: leave it out.")
    common = {"scheme": scheme, "channel": channel, "null": null, "seed": seed}
    plan = TrafficPlan(
        **common,
        snrs_db=snrs_db or [25],
        codecs=codecs or [],
        design_snr_db=design_snr_db,
        capacity_ratio=capacity_ratio,
        pairs=shared_out(chunks),
        sizes=[*map(_size, sizes or [])],
    )
    briefs = [
        TrainingBrief(
            **common,
            name=name or kind + "-plain" * (null == "plain"),
            kind=kind,
            knowledge=knowledge,
            command=_command(),
        )
        for kind in dict.fromkeys(kinds or ["ensemble"])
    ]
    for brief in briefs:
        members_of(brief.kind)
    briefs = briefs[ranks.RANK :: ranks.WORLD]
    models = store.Weights(weights, Config().torch_device(busy_processes=1))
    with progress_bar("Training") as advance:
        cards = train_detectors(plan, briefs, data, models, out, advance, others or [])
    for card in cards:
        outcome = (
            f"AUC {card.test.auc:.3f} on {card.test.chunks} chunks" if card.test else "INVALID"
        )
        controls = ", ".join(f"{control.name} {control.auc:.2f}" for control in card.controls)
        caveat = " (a demonstration: too few source videos to split)" if card.demonstration else ""
        console.print(f"{card.name}: {outcome}{caveat}. Controls: {controls}.")
    console.print(f"Use them with COVERTLINK_WEIGHTS_DIR={out}")


def _starts_from(context: typer.Context, weights: Path | None, out: Path, name: str) -> bool:
    """Whether --weights asks a codec's training to start from its own earlier weights."""
    if not (weights and is_typed(context, "weights")) or weights.resolve() == out.resolve():
        return False
    if not (weights / f"{name}.safetensors").exists():
        raise typer.BadParameter(f"{weights} has no {name} weights to start from.")
    return True


def _size(text: str) -> tuple[int, int]:
    from covertlink.shared.media.limits import MAX_PIXELS

    found = re.fullmatch(r"([1-9]\d{0,3})[x×]([1-9]\d{0,3})", text)
    if not found or int(found[1]) * int(found[2]) > MAX_PIXELS:
        raise typer.BadParameter(f"--size takes a frame's size, such as 1920x1080, not '{text}'.")
    return int(found[1]), int(found[2])


def _command() -> str:
    """As typed, for the card."""
    from covertlink.shared.media.folders import portable

    words = [re.sub(r"(?:^|(?<==))/.*", lambda m: portable(Path(m[0])), w) for w in sys.argv[1:]]
    return shlex.join(["covertlink", *words])


def _train(
    title: str,
    data: list[Path],
    out: Path,
    val: Path | None,
    train: Callable[["TrainingRun"], dict[str, float]],
) -> None:
    from covertlink.services.cli.display import console, progress_bar
    from covertlink.services.config import Config
    from covertlink.shared.training import ranks
    from covertlink.shared.training.runs import TrainingRun

    device = Config().torch_device(busy_processes=1)
    with ranks.together(device), progress_bar(title, shown=ranks.LEADS) as advance:

        def report(step: int, steps: int, figures: dict[str, float]) -> None:
            advance(
                step / steps, " ".join(f"{name} {value:.2f}" for name, value in figures.items())
            )

        scores = train(TrainingRun(data, val, out, _command(), device, report))
    for name, value in scores.items():
        console.print(f"{name}: {value}")
    if ranks.LEADS:
        console.print(f"Use the weights with COVERTLINK_WEIGHTS_DIR={out}")
