"""/v1/sessions."""

import io
from collections.abc import AsyncIterable
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent

from covertlink.services.gateway.live.audience import MAX_VIEWERS
from covertlink.services.gateway.live.session import Session
from covertlink.services.gateway.state import Gateway
from covertlink.services.gateway.uploads import Multipart, is_given, keep_video
from covertlink.services.live_views import Controls, Role, SessionChoices, SessionView
from covertlink.services.views import Accepted
from covertlink.shared.errors import InputError
from covertlink.shared.media import stills
from covertlink.shared.schemes.registry import SCHEMES

MAX_FRAME_BYTES = 16 << 20
IMAGE_BODY = {"required": True, "content": {"image/*": {"schema": {"format": "binary"}}}}

router = APIRouter(prefix="/v1/sessions", tags=["sessions"])


class SessionForm(SessionChoices):
    cover: UploadFile | None = None
    secret: UploadFile | None = None
    """Each is looped. By default, a sample."""
    payload: UploadFile | None = None
    """Refused: a live link may lose chunks."""


def _running(id: str, gateway: Gateway) -> Session:
    if (session := gateway.sessions.find(id)).ended.is_set():
        raise HTTPException(409, f"The session has ended. {session.error or ''}".strip())
    return session


Running = Annotated[Session, Depends(_running)]


def _with_a_seat(session: Running) -> Session:
    if len(session.audience.viewers) >= MAX_VIEWERS:
        raise HTTPException(429, f"This session has {MAX_VIEWERS} viewers already.")
    return session


@router.post("", status_code=201)
def start_session(form: Annotated[SessionForm, Multipart], gateway: Gateway) -> Accepted:
    choices = SessionChoices(**form.model_dump(include=set(SessionChoices.model_fields)))
    choices.settled()
    files = {role: getattr(form, role) for role in ("cover", "secret")}
    files = {role: upload for role, upload in files.items() if is_given(upload)}
    if is_given(form.payload):
        raise InputError("A live link may lose chunks: send a payload as a transmission.")
    if files.keys() & choices.push:
        raise InputError("Upload a file or push frames for each role, not both.")
    if "secret" in [*files, *choices.push] and not SCHEMES[choices.scheme].hides_files:
        raise InputError(f"{choices.scheme} hides no video: leave out the secret, and set covert.")

    def make(id: str, folder: Path) -> Session:
        videos = {role: keep_video(file, folder / role, role) for role, file in files.items()}
        return Session(id, choices, videos, folder, gateway.peers, gateway.config.abandon_s)

    return Accepted(id=gateway.sessions.start(make).id)


@router.get("")
def list_sessions(gateway: Gateway) -> list[SessionView]:
    """Those that are running."""
    return [session.view() for session in gateway.sessions.running()]


@router.get("/{id}")
def get_session(id: str, gateway: Gateway) -> SessionView:
    return gateway.sessions.find(id).view()


@router.patch("/{id}")
def adjust_session(controls: Controls, session: Running) -> SessionView:
    """It applies from the next chunk."""
    session.adjust(controls)
    return session.view()


@router.delete("/{id}", status_code=204)
def delete_session(id: str, gateway: Gateway) -> None:
    """Ends it, and erases its uploads."""
    gateway.sessions.delete(id)


@router.get("/{id}/events", response_class=EventSourceResponse)
async def watch_session(
    session: Annotated[Session, Depends(_with_a_seat)], pictures: bool = False
) -> AsyncIterable[ServerSentEvent]:
    """One event for each chunk. A session that fails or is abandoned says why in an `end` event."""
    async for event in session.audience.watch(pictures):
        yield ServerSentEvent(data=event)
    if session.error:
        yield ServerSentEvent(event="end", data={"error": session.error})


@router.post("/{id}/frames/{role}", status_code=204, openapi_extra={"requestBody": IMAGE_BODY})
async def push_frame(role: Role, session: Running, request: Request) -> None:
    """The body is one JPEG or PNG, of any size."""
    if role not in session.pushed:
        raise HTTPException(409, f"This session loops its {role}: start one with push={role}.")
    body = io.BytesIO()
    async for piece in request.stream():
        if body.write(piece) and body.tell() > MAX_FRAME_BYTES:
            raise HTTPException(413, f"A frame may have {MAX_FRAME_BYTES >> 20} MiB at most.")
    box = session.geometry.width, session.geometry.height
    try:
        frame = await run_in_threadpool(lambda: stills.boxed(stills.read_still(body), box))
    except InputError as error:
        raise InputError(f"The frame {error}") from None
    session.pushed[role].put(frame)
