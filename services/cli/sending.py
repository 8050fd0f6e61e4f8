"""Commands that talk to a running stack."""

from pathlib import Path
from typing import Annotated

import typer

from covertlink.services.cli import options
from covertlink.services.cli.options import URL, DesignSnr, Ratio, Scheme, Snr, Url

Cover = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A video or an image.")]


def send(
    cover: Cover,
    secret: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A video to hide.")
    ] = None,
    payload: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="keyed: any file to hide.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A new or empty folder.", show_default="covertlink-ID")
    ] = None,
    scheme: Scheme = None,
    covert: Annotated[bool, typer.Option(help="dualpath: take the Stego path.")] = False,
    codec: options.Codec = None,
    channel: options.Channel = "awgn",
    snr_db: Snr = 25,
    willie_snr_db: options.WillieSnr = None,
    design_snr_db: DesignSnr = None,
    dither: Annotated[bool, typer.Option(help="keyed: without it, a plain public link.")] = True,
    capacity_ratio: Ratio = 1,
    trim_secret: Annotated[bool, typer.Option(help="Send as much of the secret as fits.")] = False,
    seed: Annotated[int | None, typer.Option(help="Fixes the noise and the schedule.")] = None,
    detector: options.Detector = None,
    record: Annotated[bool, typer.Option(help="Also keep exact arrays and signals.")] = False,
    url: Url = URL,
) -> None:
    """Send a video through a running stack, and save what Bob and Willie get."""
    fields = {name: value for name, value in locals().items() if name not in ("out", "url")}
    from covertlink.services.cli.display import console, progress_bar, show_results
    from covertlink.services.client import Client
    from covertlink.shared.media.folders import require_empty

    if out:
        require_empty(out)
    with Client(url) as client:
        id = client.submit(**fields)
        try:
            with progress_bar("Sending") as advance:
                view = client.wait(id, advance)
        except KeyboardInterrupt:
            client.delete(id)
            raise
        client.save(view, out := out or Path(f"covertlink-{id[:8]}"))
    show_results({view.settings.scheme: view})
    console.print(f"The outputs are in {out}")


def capacity(
    cover: Cover,
    snr_db: Snr = 25,
    design_snr_db: DesignSnr = None,
    capacity_ratio: Ratio = 1,
    codec: options.Codec = None,
    channel: options.Channel = "awgn",
) -> None:
    """Print how many bytes a cover can hide with the keyed scheme. It needs no stack."""
    from covertlink.shared.experiments.capacity import capacity_of
    from covertlink.shared.experiments.settings import Settings
    from covertlink.shared.media.reading import open_video

    settings = Settings(
        scheme="keyed",
        snr_db=snr_db,
        design_snr_db=design_snr_db,
        capacity_ratio=capacity_ratio,
        codec=codec,
        channel=channel,
    )
    found = capacity_of(open_video(cover), settings)
    print(f"{found.bytes} bytes: {found.bytes_per_chunk} in each of {found.usable_chunks} chunks")
