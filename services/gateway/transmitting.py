"""The work of a transmission job."""

import hashlib

from covertlink.services.gateway.lane import Run
from covertlink.services.gateway.peers import Peers
from covertlink.services.gateway.remote_link import RemoteLink, deadline_s
from covertlink.services.gateway.store import Tally
from covertlink.services.gateway.tallies import tallies_of
from covertlink.shared.experiments.results import Result
from covertlink.shared.experiments.settings import Settings
from covertlink.shared.experiments.transmission import Transmission
from covertlink.shared.media.reading import open_video


def transmit(peers: Peers, run: Run) -> tuple[Result, list[Tally]]:
    settings = Settings.model_validate_json(run.job.settings)
    cover, secret, payload = (run.inputs / name for name in ("cover", "secret", "payload"))
    transmission = Transmission(
        settings,
        open_video(cover),
        open_video(secret) if secret.exists() else None,
        payload if payload.exists() else None,
    )
    # Willie can read his call's deadline, so it must follow from the cover alone.
    timeout_s = deadline_s(transmission.geometry.symbols * transmission.geometry.chunks)
    link = RemoteLink(peers, run.calls, settings.scheme, settings.record, timeout_s)
    result = transmission.run(run.job.id, link, run.outputs, run.advance)
    with cover.open("rb") as file:
        clip = hashlib.file_digest(file, "sha256").hexdigest()
    return result, tallies_of(run.job.id, clip, settings, result)
