"""The gateway's application."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from urllib.parse import urlsplit

import uvicorn
from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse, RedirectResponse

from covertlink.services.config import Config
from covertlink.services.gateway import health, transmission_routes, willie_routes
from covertlink.services.gateway.state import State
from covertlink.services.views import Problem
from covertlink.shared.errors import InputError, explained
from covertlink.shared.rpc.calls import PeerError


def _same_origin(request: Request) -> None:
    """A page elsewhere can make a browser post a form here; its Origin gives it away."""
    origin = request.headers.get("origin")
    if origin is not None and urlsplit(origin).netloc != request.headers.get("host"):
        raise HTTPException(403, "Pages from other origins may not use this gateway.")


def _refuse(request: Request, error: Exception) -> JSONResponse:
    detail = explained(error.errors()) if isinstance(error, RequestValidationError) else str(error)
    return JSONResponse({"detail": detail}, 503 if isinstance(error, PeerError) else 422)


def create_app(config: Config) -> FastAPI:
    state = State(config)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        state.transmissions.start()
        state.trainings.start()
        yield
        state.transmissions.stop()
        state.trainings.stop()

    app = FastAPI(
        title="CovertLink",
        version=version("covertlink"),
        lifespan=lifespan,
        max_body_size=config.max_upload_bytes,
        dependencies=[Depends(_same_origin)],
        responses={"4XX": {"model": Problem}},
    )
    app.state.gateway = state
    hosts = [host.strip() for host in config.allowed_hosts.split(",")]
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)
    for error in (InputError, PeerError, RequestValidationError):
        app.add_exception_handler(error, _refuse)
    for routes in (transmission_routes, willie_routes, health):
        app.include_router(routes.router)
    app.add_api_route("/", lambda: RedirectResponse("/docs"), include_in_schema=False)
    return app


def serve(config: Config) -> None:
    os.umask(0o077)  # Uploads and outputs hold secrets.
    uvicorn.run(
        create_app(config),
        host=config.host,
        port=config.port_of("gateway"),
        log_level="warning",
        timeout_graceful_shutdown=5,
    )
