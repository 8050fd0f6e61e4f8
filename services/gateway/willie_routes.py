"""/v1/willie: his record over the traffic seen, his detectors and their training."""

import json
import secrets
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, UploadFile
from pydantic import Field

from covertlink.services.gateway.state import Gateway, find, job_fields
from covertlink.services.gateway.tallies import DetectionRate, TallyFilter, summarize
from covertlink.services.gateway.teaching import CLIP_NAMES, traffic_for
from covertlink.services.gateway.uploads import ManyFilesRoute, Multipart, is_given, keep_video
from covertlink.services.views import Accepted, TrainingSettings, TrainingView
from covertlink.shared.detectors.cards import DetectorCard, check_name
from covertlink.shared.detectors.registry import members_of
from covertlink.shared.link.channel import CHANNELS
from covertlink.shared.schemes.registry import SCHEMES

router = APIRouter(prefix="/v1/willie", tags=["willie"], route_class=ManyFilesRoute)


class TrainingForm(TrainingSettings):
    clips: list[UploadFile] = Field(default_factory=list)
    """Videos to make the traffic from. By default, the bundled samples."""


@router.get("/detection-rate")
def get_detection_rate(wanted: Annotated[TallyFilter, Query()], gateway: Gateway) -> DetectionRate:
    return summarize(gateway.store.tallies(wanted.columns() | {"null_kind": wanted.null or "own"}))


@router.delete("/detection-rate", status_code=204)
def reset_detection_rate(wanted: Annotated[TallyFilter, Query()], gateway: Gateway) -> None:
    """Forgets the matching tallies. The transmissions stay."""
    gateway.store.reset_tallies(
        wanted.columns() | ({"null_kind": wanted.null} if wanted.null else {})
    )


@router.get("/detectors")
def list_detectors(gateway: Gateway) -> list[DetectorCard]:
    return gateway.peers.detectors()


@router.post("/train", status_code=202)
def submit_training(form: Annotated[TrainingForm, Multipart], gateway: Gateway) -> Accepted:
    settings = TrainingSettings(**form.model_dump(exclude={"clips"}))
    SCHEMES.checked(settings.scheme)
    CHANNELS.checked(settings.channel)
    members_of(settings.detector)
    settings.name = settings.name or f"{settings.detector}-{secrets.token_hex(3)}"
    settings.seed = secrets.randbits(31) if settings.seed is None else settings.seed
    waiting = [
        TrainingSettings.model_validate_json(j.settings)
        for j in gateway.store.unfinished("training")
    ]
    taken = [(x.scheme, x.name) for x in waiting] + [
        (x.scheme, x.name) for x in gateway.peers.detectors()
    ]
    if (settings.scheme, settings.name) in taken:
        raise HTTPException(
            409, f"There is a detector '{settings.name}' already: choose another name."
        )
    check_name(settings.name, settings.null)
    with gateway.trainings.submission(settings) as (id, inputs):
        clips = [clip for clip in form.clips if is_given(clip)]
        for number, clip in enumerate(clips):
            keep_video(clip, inputs / str(number), "clip")
        (inputs / CLIP_NAMES).write_text(json.dumps([clip.filename or "" for clip in clips]))
        gateway.peers.check_offer(settings.scheme, traffic_for(settings, inputs)[0].codecs[0])
    return Accepted(id=id)


@router.get("/train/{id}")
def get_training(id: str, gateway: Gateway) -> TrainingView:
    job = find(gateway.trainings, id)
    return TrainingView(
        **job_fields(gateway.trainings, job),
        settings=json.loads(job.settings),
        result=json.loads(job.result or "null"),
    )


@router.delete("/train/{id}", status_code=204)
def delete_training(id: str, gateway: Gateway) -> None:
    """Cancels it and erases its record. A detector that it has finished stays."""
    gateway.trainings.erase(find(gateway.trainings, id).id)
