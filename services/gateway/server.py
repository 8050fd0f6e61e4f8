"""The gateway's application."""

import os
import sqlite3
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from types import FrameType

import uvicorn
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from covertlink.services.config import Config
from covertlink.services.gateway import (
    console_routes,
    health,
    session_routes,
    transmission_routes,
    willie_routes,
)
from covertlink.services.gateway.faults import NO_SPACE
from covertlink.services.gateway.fields import check_fields
from covertlink.services.gateway.guard import Guard, check_exposure
from covertlink.services.gateway.state import State
from covertlink.services.gateway.uploads import make_room_for_files
from covertlink.services.views import Problem
from covertlink.shared.errors import InputError, explained, is_out_of_space
from covertlink.shared.rpc.calls import PeerError, PeerRefusal


def _refuse(request: Request, error: Exception) -> JSONResponse:
    if is_out_of_space(error) or is_out_of_space(error.__cause__):
        return JSONResponse({"detail": NO_SPACE}, 507)
    match error:
        case HTTPException():
            return JSONResponse({"detail": error.detail}, error.status_code, error.headers)
        case RequestValidationError() | ValidationError():
            return JSONResponse({"detail": explained(error.errors())}, 422)
        case InputError() | PeerRefusal():
            return JSONResponse({"detail": str(error)}, 422)
        case PeerError():
            return JSONResponse({"detail": str(error)}, 503)
    raise error


def create_app(state: State) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        state.transmissions.start()
        state.trainings.start()
        yield
        state.transmissions.stop()
        state.trainings.stop()

    config = state.config
    app = FastAPI(
        title="CovertLink",
        version=version("covertlink"),
        lifespan=lifespan,
        responses={"4XX": {"model": Problem}},
    )
    app.state.gateway = state
    app.add_middleware(
        Guard,
        config=config,
        admissions={
            "/v1/transmissions": state.transmissions.check_room,
            "/v1/willie/train": state.trainings.check_room,
            "/v1/sessions": state.sessions.check_room,
        },
    )
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=config.allowed_names)
    refusals = HTTPException, RequestValidationError, ValidationError, InputError, PeerError
    for error in (*refusals, OSError, sqlite3.OperationalError):
        app.add_exception_handler(error, _refuse)
    for routes in (transmission_routes, session_routes, willie_routes):
        app.include_router(routes.router, dependencies=[Depends(check_fields)])
    for routes in (health, console_routes):
        app.include_router(routes.router)
    app.mount("/console", StaticFiles(directory=console_routes.FOLDER))
    return app


def serve(config: Config) -> None:
    check_exposure(config)
    os.umask(0o077)  # Uploads and outputs hold secrets.
    make_room_for_files()
    state = State(config)
    tempfile.tempdir = str(state.store.scratch)  # Uploads are spooled there.

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            state.sessions.end_all()  # Their event streams would hold the server up.
            super().handle_exit(sig, frame)

    settings = uvicorn.Config(
        create_app(state),
        host=config.host,
        port=config.port_of("gateway"),
        log_level="warning",
        timeout_graceful_shutdown=5,
    )
    Server(settings).run()
