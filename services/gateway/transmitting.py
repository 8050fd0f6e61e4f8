"""The work of a transmission job."""

import time
from dataclasses import replace
from pathlib import Path

from covertlink.services.gateway.lane import Run
from covertlink.services.gateway.peers import Peers
from covertlink.services.gateway.remote_link import RemoteLink, deadline_s
from covertlink.services.gateway.slots import Slots
from covertlink.services.gateway.store import Tally
from covertlink.services.gateway.tallies import tallies_of
from covertlink.shared.experiments.results import Result
from covertlink.shared.experiments.settings import Settings
from covertlink.shared.experiments.transmission import Transmission
from covertlink.shared.media.datasets import digest
from covertlink.shared.media.outputs import Outputs
from covertlink.shared.media.reading import Video, open_video


def transmit(peers: Peers, slots: Slots | None, run: Run) -> tuple[Result, list[Tally]]:
    settings = Settings.model_validate_json(run.job.settings)
    assert settings.codec
    cover, secret, payload = (run.inputs / name for name in ("cover", "secret", "payload"))

    def opened(path: Path) -> Video:
        return replace(open_video(path, f"The {path.name}"), pulse=run.calls.check)

    transmission = Transmission(
        settings,
        opened(cover),
        opened(secret) if secret.exists() else None,
        payload if payload.exists() else None,
    )
    # Willie can read his call's deadline, so it must follow from the cover alone.
    timeout_s = deadline_s(transmission.geometry.symbols * transmission.geometry.chunks)
    link = RemoteLink(peers, run.calls, settings.scheme, settings.codec, settings.record, timeout_s)
    released = 0.0

    def willies_turn() -> None:
        nonlocal released
        if slots and run.waited:
            slots.wait(transmission.geometry, run.calls.check)
        released = time.monotonic()

    outputs = Outputs(run.outputs, settings.record)
    result = transmission.run(run.job.id, link, outputs, run.advance, willies_turn)
    if slots:
        slots.note(transmission.geometry, released)
    return result, tallies_of(run.job.id, digest(cover), settings, result)
