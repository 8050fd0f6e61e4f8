"""`covertlink demo`."""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated

import typer

MARKER = ".covertlink-demo"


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
    from covertlink.shared.media.folders import require_empty
    from covertlink.shared.media.sheet import Panel, draw_sheet
    from covertlink.shared.schemes.registry import SCHEMES

    if not (out / MARKER).exists():
        require_empty(out)
    out.mkdir(parents=True, exist_ok=True)
    (out / MARKER).touch()
    console.print("Starting Alice, the channel, Bob, Willie and the gateway")
    views, rows = {}, []
    with (
        tempfile.TemporaryDirectory() as data,
        Stack(Path(data)) as stack,
        Client(stack.url) as client,
    ):
        for scheme in SCHEMES:
            for title, secret in (
                (f"{scheme}, public", None),
                (f"{scheme}, secret", samples.SECRET),
            ):
                with progress_bar(title) as advance:
                    id = client.submit(samples.COVER, secret=secret, scheme=scheme, seed=1)
                    views[title] = view = client.wait(id, advance)
            shutil.rmtree(out / scheme, ignore_errors=True)
            client.save(view, out / scheme)
            assert view.metrics and view.willie and view.hidden_chunks
            at, metrics = 5 * view.hidden_chunks[len(view.hidden_chunks) // 2], view.metrics
            secret_at = 5 * (len(view.hidden_chunks) // 2)
            rows.append(
                [
                    Panel(f"{scheme}: Alice's cover", samples.COVER, at),
                    Panel(
                        f"Willie sees this, and says {view.willie.verdict}",
                        out / scheme / "willie_cover.mp4",
                        at,
                    ),
                    Panel(
                        f"Bob's cover, {metrics.cover_psnr_db:.1f} dB",
                        out / scheme / "bob_cover.mp4",
                        at,
                    ),
                    Panel("Alice's secret", samples.SECRET, secret_at),
                    Panel(
                        f"Bob's secret, {metrics.secret_psnr_db:.1f} dB",
                        out / scheme / "bob_secret.mp4",
                        secret_at,
                    ),
                ]
            )
    draw_sheet(rows, out / "side-by-side.png")
    show_results(views)
    console.print(f"The videos and side-by-side.png are in {out}")
