"""A client for a running stack."""

import io
import json
import os
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

import httpx

from covertlink.services.live_views import ChunkEvent, SessionView
from covertlink.services.views import JobView, TrainingView, TransmissionView
from covertlink.shared.detectors.cards import DetectorCard
from covertlink.shared.errors import InputError
from covertlink.shared.experiments.capacity import Capacity
from covertlink.shared.files import write_whole

DEFAULT_URL = "http://127.0.0.1:8000"
POLL_S = 0.02
RESTART_S = 30
"""How long to wait for a gateway that was there a moment ago."""

File = Path | str
View = TypeVar("View", bound=JobView)
Progress = Callable[[float], None]


class GatewayError(RuntimeError):
    """The gateway could not be reached, or a job failed. Refused input is an `InputError`."""


class _Upload(io.RawIOBase):
    """A file that is open only while it is read, since a training set has more than may be open."""

    def __init__(self, path: File) -> None:
        self.name, self._at = str(path), 0
        self.read(0)  # One that cannot be read is reported before anything is sent.

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + (0, self._at, Path(self.name).stat().st_size)[whence]
        return self._at

    def read(self, size: int = -1) -> bytes:
        with Path(self.name).open("rb") as file:
            file.seek(self._at)
            data = file.read(size)
        self._at += len(data)
        return data


class Client:
    """Keyword arguments are the form fields and filters of the REST API."""

    def __init__(self, url: str = DEFAULT_URL, token: str | None = None) -> None:
        """The token is COVERTLINK_TOKEN by default."""
        self.url, token = url, token or os.environ.get("COVERTLINK_TOKEN")
        # Secrets go straight to the gateway, never through a proxy that the environment names.
        self._http = httpx.Client(
            base_url=url,
            headers={b"Authorization": f"Bearer {token}".encode()} if token else None,
            timeout=httpx.Timeout(3600, connect=5),
            trust_env=False,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._http.close()

    def submit(
        self,
        cover: File,
        *,
        secret: File | None = None,
        payload: File | None = None,
        **settings: object,
    ) -> str:
        """Returns the transmission's id."""
        files = [("cover", cover), ("secret", secret), ("payload", payload)]
        return str(self._post("/v1/transmissions", files, settings)["id"])

    def wait(self, id: str, progress: Progress | None = None) -> TransmissionView:
        return self._follow(f"/v1/transmissions/{id}", TransmissionView, progress)

    def send(self, cover: File, **fields: Any) -> TransmissionView:
        """`submit`, then `wait`."""
        return self.wait(self.submit(cover, **fields))

    def download(self, id: str, name: str, path: File, format: str | None = None) -> Path:
        route, query = (
            f"/v1/transmissions/{id}/outputs/{name}",
            {"format": format} if format else {},
        )
        with self._reaching(), closing(self._request("GET", route, True, params=query)) as response:
            write_whole(Path(path), response.iter_bytes(), 0o600)
        return Path(path)

    def save(self, view: TransmissionView, folder: File) -> None:
        """Every output as NAME.FORMAT, and the result as result.json."""
        Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
        for name, formats in view.outputs.items():
            for format in formats:
                self.download(view.id, name, Path(folder) / f"{name}.{format}", format)
        write_whole(
            Path(folder) / "result.json", f"{view.model_dump_json(indent=2)}\n".encode(), 0o600
        )

    def delete(self, id: str) -> None:
        self._request("DELETE", f"/v1/transmissions/{id}")

    def capacity(self, cover: File, **settings: object) -> Capacity:
        return Capacity(**self._post("/v1/capacity", [("cover", cover)], settings))

    def detection_rate(self, **filters: Any) -> dict[str, Any]:
        return dict(self._request("GET", "/v1/willie/detection-rate", params=filters).json())

    def train_detector(
        self, clips: Sequence[File] = (), progress: Progress | None = None, **settings: object
    ) -> DetectorCard:
        id = self._post("/v1/willie/train", [("clips", clip) for clip in clips], settings)["id"]
        card = self._follow(f"/v1/willie/train/{id}", TrainingView, progress).result
        assert card
        return card

    def start_session(
        self, cover: File | None = None, *, secret: File | None = None, **settings: object
    ) -> SessionView:
        id = self._post("/v1/sessions", [("cover", cover), ("secret", secret)], settings)["id"]
        return self.session(id)

    def session(self, id: str) -> SessionView:
        return SessionView(**self._request("GET", f"/v1/sessions/{id}").json())

    def adjust_session(self, id: str, **controls: object) -> SessionView:
        return SessionView(**self._request("PATCH", f"/v1/sessions/{id}", json=controls).json())

    def push_frame(self, id: str, image: bytes, role: str = "cover") -> None:
        """`image` is a JPEG or a PNG."""
        self._request("POST", f"/v1/sessions/{id}/frames/{role}", content=image)

    def events(self, id: str, pictures: bool = False) -> Generator[ChunkEvent, None, None]:
        """Until the session ends."""
        route, query = f"/v1/sessions/{id}/events", {"pictures": pictures}
        with self._reaching(), closing(self._request("GET", route, True, params=query)) as response:
            for line in response.iter_lines():
                if line.startswith("data:"):
                    if "error" in (fields := json.loads(line[5:])):
                        raise GatewayError(fields["error"])
                    yield ChunkEvent(**fields)

    def end_session(self, id: str) -> None:
        self._request("DELETE", f"/v1/sessions/{id}")

    def _follow(self, route: str, kind: type[View], progress: Progress | None) -> View:
        started = heard = time.monotonic()
        while True:
            try:
                view = kind.model_validate_json(self._request("GET", route).content)
            except GatewayError:
                if time.monotonic() - heard > RESTART_S:
                    raise
                time.sleep(0.2)
                continue
            heard = time.monotonic()
            if progress:
                progress(view.progress)
            if view.status == "done":
                return view
            if view.status in ("failed", "cancelled"):
                raise GatewayError(view.error or "The job was cancelled.")
            time.sleep(min(1, max(POLL_S, (time.monotonic() - started) / 50)))

    def _post(
        self, route: str, files: list[tuple[str, File | None]], fields: dict[str, object]
    ) -> Any:
        with ExitStack() as stack:
            opened: list[Any] = [
                (name, _Upload(p) if Path(p).is_file() else stack.enter_context(Path(p).open("rb")))
                for name, p in files
                if p
            ]
            data = {
                k: v if isinstance(v, list) else str(v) for k, v in fields.items() if v is not None
            }
            return self._request("POST", route, data=data, files=opened).json()

    def _request(
        self, method: str, route: str, stream: bool = False, **options: Any
    ) -> httpx.Response:
        with self._reaching():
            request = self._http.build_request(method, route, **options)
            response = self._http.send(request, stream=stream)
        if response.is_success:
            return response
        response.read()
        is_json = response.headers.get("content-type") == "application/json"
        detail = response.json().get("detail") if is_json else response.text
        raise (InputError if response.is_client_error else GatewayError)(detail)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.TransportError as error:
            raise GatewayError(
                f"No gateway answers at {self.url} ({error}): start one with `covertlink up`."
            ) from None
