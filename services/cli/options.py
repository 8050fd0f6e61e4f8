"""Options that several commands have."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

URL = "http://127.0.0.1:8000"
Url = Annotated[str, typer.Option(envvar="COVERTLINK_URL", help="The gateway.")]
Scheme = Annotated[
    str | None, typer.Option(help="keyed, semcovert or dualpath.", show_default="keyed")
]
Codec = Annotated[str | None, typer.Option(show_default="the scheme's best")]
Channel = Annotated[str, typer.Option(help="awgn, rayleigh or rician.")]
Detector = Annotated[str | None, typer.Option(show_default="ensemble")]
Snr = Annotated[float, typer.Option("--snr", help="Bob's SNR, in dB.")]
WillieSnr = Annotated[float | None, typer.Option("--willie-snr", show_default="Bob's")]
DesignSnr = Annotated[
    float | None,
    typer.Option(
        "--design-snr",
        help="keyed: the SNR to size the code for.",
        show_default="the SNR, less the channel's margin",
    ),
]
Ratio = Annotated[float, typer.Option(help="The largest share of chunks that may hide anything.")]
Seed = Annotated[int, typer.Option(min=0)]
Weights = Annotated[
    Path | None,
    typer.Option(
        envvar="COVERTLINK_WEIGHTS_DIR",
        exists=True,
        file_okay=False,
        help="A folder of weights and detectors to use before the shipped ones.",
    ),
]


def many(name: str, default: str | bool, about: str = "") -> Any:
    return typer.Option(name, help=f"{about} Repeatable.".strip(), show_default=default)


class OnceEach(TyperCommand):
    """Refuses a repeat of an option that takes one value, where the last would win in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args([*args])[2]
        for option in given:
            if given.count(option) > 1 and not getattr(option, "multiple", False):
                ctx.fail(f"{option.opts[0]} takes one value here: give it once.")
        return super().parse_args(ctx, args)


def is_typed(context: typer.Context, name: str) -> bool:
    """Whether it was on the command line, and is neither a default nor from the environment."""
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


def check_holds_weights(folder: Path) -> None:
    if not any([*folder.glob("*.safetensors"), *folder.glob("detectors/*/*.safetensors")]):
        raise typer.BadParameter(f"{folder} holds no weights: give a training run's --out.")
