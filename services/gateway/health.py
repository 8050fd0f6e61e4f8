"""/healthz."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from fastapi import APIRouter, Response
from pydantic import BaseModel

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
    if health.ok:
        gateway.peers.detectors()  # So that a submission finds them remembered.
    response.status_code = 200 if health.ok else 503
    return health


def _ask(peers: Peers, role: str) -> ServiceHealth:
    try:
        return ServiceHealth(ok=True, device=peers.describe(role).device)
    except PeerError as error:
        return ServiceHealth(ok=False, error=str(error))
