"""`covertlink demo`."""

import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from covertlink.services.views import TransmissionView
    from covertlink.shared.media.sheet import Panel


def demo(
    out: Annotated[Path, typer.Option(help="A new folder, or one from an earlier demo.")] = Path(
        "demo-output"
    ),
) -> None:
    """Start the services, send the samples with each scheme, and save videos and a picture."""
    from covertlink.services.cli.display import console, progress_bar, show_results
    from covertlink.services.client import Client
    from covertlink.services.stack import Stack
    from covertlink.shared.media import samples
    from covertlink.shared.media.folders import claim
    from covertlink.shared.media.sheet import draw_sheet

    acts: list[tuple[str, Path, float, dict[str, Any]]] = [
        ("semcovert", samples.COVER, 25, {"secret": samples.SECRET}),
        ("keyed", samples.COVER, 25, {"secret": samples.SECRET}),
        ("dualpath", samples.ROOM, 6, {"covert": True}),
    ]
    claim(out, "demo")
    console.print("Starting Alice, the channel, Bob, Willie and the gateway")
    views, rows = {}, []
    with (
        tempfile.TemporaryDirectory() as data,
        Stack(Path(data)) as stack,
        Client(stack.url) as client,
    ):
        for scheme, cover, snr_db, hiding in acts:
            for title, fields in ((f"{scheme}, public", {}), (f"{scheme}, covert", hiding)):
                with progress_bar(title) as advance:
                    id = client.submit(cover, scheme=scheme, snr_db=snr_db, seed=1, **fields)
                    views[title] = view = client.wait(id, advance)
            shutil.rmtree(out / scheme, ignore_errors=True)
            client.save(view, out / scheme)
            rows.append(_panels(view, cover, hiding.get("secret"), out / scheme))
    draw_sheet(rows, out / "side-by-side.png")
    show_results(views)
    console.print(f"The videos and side-by-side.png are in {out}")


def _panels(
    view: "TransmissionView", cover: Path, secret: Path | None, folder: Path
) -> list["Panel"]:
    from covertlink.shared.link.geometry import layout_of
    from covertlink.shared.media.sheet import Panel

    settings, metrics = view.settings, view.metrics
    assert metrics and view.willie and view.hidden_chunks and settings.codec
    frames = layout_of(settings.codec).frames
    at, secret_at = frames * view.hidden_chunks[-1], frames * (len(view.hidden_chunks) - 1)
    public = "cover" if secret else "segmentation"
    seen = f"Willie sees this, and says {view.willie.verdict}"
    panels = [
        Panel(f"{settings.scheme} at {settings.snr_db:g} dB: Alice's cover", cover, at),
        Panel(seen, folder / f"willie_{public}.mp4", at),
    ]
    if not secret:
        return [
            *panels,
            Panel("Bob's segmentation", folder / "bob_segmentation.mp4", at),
            Panel("Legend", folder / "legend.png", 0),
            Panel("Bob's covert depth", folder / "bob_depth.mp4", secret_at),
        ]
    return [
        *panels,
        Panel(f"Bob's cover, {metrics.cover_psnr_db:.1f} dB", folder / "bob_cover.mp4", at),
        Panel("Alice's secret", secret, secret_at),
        Panel(
            f"Bob's secret, {metrics.secret_psnr_db:.1f} dB", folder / "bob_secret.mp4", secret_at
        ),
    ]
