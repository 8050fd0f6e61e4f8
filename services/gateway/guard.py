"""Who gets in. A body is read only after that, and only up to the limit."""

import base64
import binascii
import hmac
from collections.abc import Callable, Mapping
from contextlib import suppress
from fnmatch import fnmatch
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from covertlink.services.config import Config
from covertlink.services.gateway.neighbours import hosts_addresses
from covertlink.shared.errors import InputError

HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
PAGES = ("/", "/docs")
"""A link on another site may lead to these."""


def check_exposure(config: Config) -> None:
    names = [*config.allowed_names, *([] if config.published_on_loopback else [config.host])]
    if not config.token and (others := [name for name in names if not _is_loopback(name)]):
        raise InputError(
            f"Serving {others[0]} lets other machines in: set COVERTLINK_TOKEN to a random text "
            "of 16 characters or more."
        )


class Guard:
    """`admissions` are checks that there is room, by the path that is posted to."""

    def __init__(
        self, app: ASGIApp, config: Config, admissions: Mapping[str, Callable[[], None]]
    ) -> None:
        self.app, self.config, self.admissions = app, config, admissions
        self.token = config.token.get_secret_value() if config.token else None
        self.own_machine = hosts_addresses() if config.published_on_loopback else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app, size = self.app, 0

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        async def receive_within_limit() -> Message:
            nonlocal size
            message = await receive()
            self._check_size(size := size + len(message.get("body", b"")))
            return message

        if scope["type"] == "http":
            try:
                self._check(
                    scope["method"], scope["path"], Headers(scope=scope), scope["client"][0]
                )
            except HTTPException as error:
                app = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
        await app(scope, receive_within_limit, send_with_headers)

    def _check_size(self, size: int) -> None:
        if size > (most := self.config.max_upload_bytes):
            raise HTTPException(413, f"A request may have {most:,} bytes: send a smaller file.")

    def _check(self, method: str, path: str, headers: Headers, peer: str) -> None:
        # A page elsewhere can make a browser post a form or load a video. The browser says so.
        linked = method == "GET" and path in PAGES and headers.get("sec-fetch-dest") == "document"
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not linked
        if foreign or not self._is_own(headers):
            raise HTTPException(403, "Pages from other origins may not use this gateway.")
        stranger = self.own_machine is not None and not (
            _is_loopback(peer) or peer in self.own_machine
        )
        if stranger and not self.token:
            raise HTTPException(
                403,
                f"This gateway answers its own machine alone, and you are {peer}. To serve others, "
                "start it with COVERTLINK_TOKEN set.",
            )
        if self.token and (stranger or path != "/healthz"):
            offered = _offered(headers.get("authorization", ""))
            if not hmac.compare_digest(offered, self.token.encode()):
                raise HTTPException(
                    401,
                    "This gateway needs its token: set COVERTLINK_TOKEN, or send it as a Bearer.",
                    {"WWW-Authenticate": 'Basic realm="CovertLink: the token is the password"'},
                )
        self._check_size(int(headers.get("content-length", 0)))
        if method == "POST" and path in self.admissions:
            self.admissions[path]()

    def _is_own(self, headers: Headers) -> bool:
        """A proxy may change the Host. Then the browser must vouch for an allowed name's page."""
        if "origin" not in headers:
            return True
        try:
            origin = urlsplit(headers["origin"])
        except ValueError:
            return False
        if origin.netloc == headers.get("host"):
            return True
        allowed = any(fnmatch(origin.hostname or "", name) for name in self.config.allowed_names)
        return allowed and headers.get("sec-fetch-site") == "same-origin"


def _offered(authorization: str) -> bytes:
    """Browsers use Basic, since they then send it with videos and event streams too."""
    kind, _, credentials = authorization.encode("latin-1").partition(b" ")
    if kind.lower() == b"basic":
        with suppress(binascii.Error):
            return base64.b64decode(credentials).partition(b":")[2]
    return credentials if kind.lower() == b"bearer" else b""


def _is_loopback(name: str) -> bool:
    with suppress(ValueError):
        return ip_address(name.strip("[]")).is_loopback
    return name == "localhost"
