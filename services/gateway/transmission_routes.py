"""/v1/transmissions and /v1/capacity."""

import json
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, UploadFile
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from covertlink.services.gateway.state import Gateway, State, find, job_fields
from covertlink.services.gateway.store import Job
from covertlink.services.gateway.uploads import Multipart, is_given, keep, keep_video
from covertlink.services.views import Accepted, TransmissionPage, TransmissionView
from covertlink.shared.experiments.capacity import Capacity, capacity_of
from covertlink.shared.experiments.recordings import SIGMF_FORMATS, write_sigmf
from covertlink.shared.experiments.settings import Settings
from covertlink.shared.experiments.transmission import Transmission, check_detector

NAMES = "names.json"
MEDIA_TYPES = {
    "mp4": "video/mp4",
    "png": "image/png",
    "zip": "application/zip",
    "sigmf": "application/x-tar",
}

router = APIRouter(prefix="/v1", tags=["transmissions"])


class CoverForm(Settings):
    cover: UploadFile
    """A video, or a still image."""

    def settings(self) -> Settings:
        return Settings(**self.model_dump(include=set(Settings.model_fields)))


class TransmissionForm(CoverForm):
    secret: UploadFile | None = None
    """A video to hide. Without a secret or a payload, the transmission is public only."""
    payload: UploadFile | None = None
    """`keyed` only: any file, delivered exactly."""


@router.post("/transmissions", status_code=202)
def submit_transmission(form: Annotated[TransmissionForm, Multipart], gateway: Gateway) -> Accepted:
    settings = form.settings()
    gateway.peers.check_offer(settings.scheme, settings.codec or "")
    check_detector(gateway.peers.remembered_detector(settings.scheme, settings.detector))
    with gateway.transmissions.submission(settings) as (id, inputs):
        cover = keep_video(form.cover, inputs / "cover", "cover")
        secret = None
        if is_given(form.secret):
            secret = keep_video(form.secret, inputs / "secret", "secret")
        Transmission(settings, cover, secret, keep(form.payload, inputs / "payload"))
        names = {role: file.filename for role, file in form if hasattr(file, "filename")}
        (inputs.parent / NAMES).write_text(json.dumps({k: v for k, v in names.items() if v}))
    return Accepted(id=id)


@router.post("/capacity")
def measure_capacity(form: Annotated[CoverForm, Multipart]) -> Capacity:
    """How much this cover can hide with these settings."""
    with tempfile.TemporaryDirectory() as folder:
        cover = keep_video(form.cover, Path(folder) / "cover", "cover")
    return capacity_of(cover, form.settings())


@router.get("/transmissions")
def list_transmissions(
    gateway: Gateway,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    offset: Annotated[int, Query(ge=0, lt=2**63)] = 0,
) -> TransmissionPage:
    jobs, total = gateway.store.page("transmission", limit, offset)
    return TransmissionPage(items=[_view(gateway, job) for job in jobs], total=total)


@router.get("/transmissions/{id}")
def get_transmission(id: str, gateway: Gateway) -> TransmissionView:
    return _view(gateway, find(gateway.transmissions, id))


@router.delete("/transmissions/{id}", status_code=204)
def delete_transmission(id: str, gateway: Gateway) -> None:
    """Cancels it, and erases its files, its record and its tallies."""
    gateway.transmissions.erase(find(gateway.transmissions, id).id)


@router.get("/transmissions/{id}/outputs/{name}", response_class=FileResponse)
def download_output(
    id: str,
    name: str,
    gateway: Gateway,
    format: Literal["mp4", "png", "npy", "sigmf", "sigmf-meta", "sigmf-data", "jsonl", "bin", "zip"]
    | None = None,
) -> FileResponse:
    view = get_transmission(id, gateway)
    if name not in view.outputs:
        there = ", ".join(view.outputs) or f"none, since it is {view.status}"
        raise HTTPException(404, f"This transmission has no such output. It has: {there}.")
    suffix = format or view.outputs[name][0]
    if suffix not in view.outputs[name]:
        there = ", ".join(view.outputs[name])
        raise HTTPException(404, f"{name} comes as: {there}. Exact arrays need record=true.")
    folder, cleanup = gateway.transmissions.outputs(view.id), None
    path = folder / f"{name}.{suffix}"
    if not folder.exists():
        raise HTTPException(404, "This transmission's files have been erased: delete its record.")
    if suffix in SIGMF_FORMATS:
        with ExitStack() as on_failure:
            scratch = on_failure.enter_context(tempfile.TemporaryDirectory())
            path = write_sigmf(path.with_suffix(".npy"), view.settings, suffix, Path(scratch))
            cleanup = BackgroundTask(on_failure.pop_all().close)
    return FileResponse(
        path,
        media_type=MEDIA_TYPES.get(suffix, "application/octet-stream"),
        background=cleanup,
        filename=path.name,
        content_disposition_type="inline" if suffix in ("mp4", "png") else "attachment",
    )


def _view(gateway: State, job: Job) -> TransmissionView:
    files = {}
    with suppress(FileNotFoundError):
        files = json.loads((gateway.store.folder(job.id) / NAMES).read_bytes())
    view = TransmissionView(
        files=files,
        **job_fields(gateway.transmissions, job),
        settings=json.loads(job.settings),
        **json.loads(job.result or "{}"),
    )
    for name, formats in view.outputs.items():
        formats += SIGMF_FORMATS if name.endswith("_signal") else []
    return view
