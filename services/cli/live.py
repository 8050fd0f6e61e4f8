"""`covertlink live`."""

import io
import signal
import threading
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from covertlink.services.cli import options

if TYPE_CHECKING:
    from covertlink.services.client import Client

File = Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="A video to loop.")]


def live(
    source: Annotated[
        str, typer.Argument(help="A camera's number or device, a stream's URL, or a file.")
    ],
    role: Annotated[
        Literal["cover", "secret"], typer.Option("--as", help="What the source is sent as.")
    ] = "cover",
    cover: File = None,
    secret: File = None,
    scheme: options.Scheme = None,
    covert: Annotated[
        bool | None, typer.Option(help="Hiding.", show_default="on, if there is a secret")
    ] = None,
    codec: options.Codec = None,
    channel: options.Channel = "awgn",
    snr_db: options.Snr = 25,
    willie_snr_db: options.WillieSnr = None,
    design_snr_db: options.DesignSnr = None,
    capacity_ratio: options.Ratio = 1,
    detector: options.Detector = None,
    width: int = 320,
    height: int = 240,
    fps: Annotated[int | None, typer.Option(show_default="25; 4 for dualpath")] = None,
    seconds: Annotated[
        float | None, typer.Option(min=0, help="Stop after this.", show_default="Ctrl-C")
    ] = None,
    url: options.Url = options.URL,
) -> None:
    """Stream a camera, a file or a stream into a live session, to watch in the console."""
    fields = {k: v for k, v in locals().items() if k not in ("source", "role", "seconds", "url")}
    from PIL import Image

    from covertlink.services.cli.display import console
    from covertlink.services.client import Client, GatewayError
    from covertlink.shared.errors import InputError
    from covertlink.shared.media.capture import capture

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Client(url) as client, suppress(KeyboardInterrupt):
        session = client.start_session(push=[role], **fields)
        shape, started = session.settings, None
        threading.Thread(target=_narrate, args=(client, session.id), daemon=True).start()
        try:
            with closing(capture(source, (shape.width, shape.height), shape.fps or 25)) as frames:
                for frame in frames:
                    if started is None:
                        started = time.monotonic()
                        console.print(f"Watch it at {url}/#session={session.id}", soft_wrap=True)
                    Image.fromarray(frame).save(image := io.BytesIO(), "jpeg", quality=95)
                    client.push_frame(session.id, image.getvalue(), role)
                    if seconds is not None and time.monotonic() - started >= seconds:
                        break
        finally:
            with suppress(GatewayError, InputError):
                client.end_session(session.id)


def _narrate(client: "Client", id: str) -> None:
    """A line for every five chunks. The next frame that is pushed reports any fault."""
    from covertlink.services.cli.display import console
    from covertlink.shared.media.chunking import batched

    with suppress(Exception):
        for events in batched(client.events(id), 5):
            words = [f"chunk {events[-1].chunk}", f"{events[-1].snr_db:g} dB"]
            for name in ("cover", "secret"):
                if known := [x for e in events if (x := getattr(e, f"{name}_psnr_db"))]:
                    words.append(f"{name} {sum(known) / len(known):.1f} dB")
            words.append(f"{sum(event.hidden for event in events)} hiding")
            words.append(f"{sum((event.willie_score or 0) > 0 for event in events)} alarms")
            words += ["detector invalid"] if events[-1].objection else []
            words.append(f"{sum(bool(event.dropped) for event in events)} dropped")
            console.print(", ".join(words))
