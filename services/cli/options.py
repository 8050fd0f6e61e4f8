"""Options that several commands have."""

from pathlib import Path
from typing import Annotated, Any

import typer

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
