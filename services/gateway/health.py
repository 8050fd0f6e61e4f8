"""/healthz and /metrics."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from covertlink.services.gateway import telemetry
from covertlink.services.gateway.peers import NAMES, Peers
from covertlink.services.gateway.state import Gateway
from covertlink.shared.rpc.calls import PeerError

router = APIRouter(tags=["health"])


class ServiceHealth(BaseModel):
    ok: bool
    device: str | None = None
    error: str | None = None


class Health(BaseModel):
    ok: bool
    services: dict[str, ServiceHealth]


@router.get("/healthz", responses={503: {"model": Health}})
def get_health(gateway: Gateway, response: Response) -> Health:
    """200 only when all four services can work."""
    with ThreadPoolExecutor(len(NAMES)) as pool:
        services = dict(zip(NAMES, pool.map(partial(_ask, gateway.peers), NAMES), strict=True))
    health = Health(ok=all(service.ok for service in services.values()), services=services)
    if health.ok and not gateway.peers.cards:
        gateway.peers.detectors()  # So that a submission finds them remembered.
    response.status_code = 200 if health.ok else 503
    return health


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(gateway: Gateway) -> Response:
    """For Prometheus."""
    for lane in (gateway.transmissions, gateway.trainings):
        telemetry.QUEUE.labels(lane.kind).set(gateway.store.depth(lane.kind))
    telemetry.SESSIONS.set(len(gateway.sessions.running()))
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


def _ask(peers: Peers, role: str) -> ServiceHealth:
    try:
        return ServiceHealth(ok=True, device=peers.describe(role).device)
    except PeerError as error:
        return ServiceHealth(ok=False, error=str(error))
