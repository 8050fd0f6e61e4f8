"""What the routes share."""

from functools import partial
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request

from covertlink.services.config import Config
from covertlink.services.gateway.lane import Lane
from covertlink.services.gateway.live.sessions import Sessions
from covertlink.services.gateway.peers import Peers
from covertlink.services.gateway.slots import Slots
from covertlink.services.gateway.store import Job, Store
from covertlink.services.gateway.teaching import teach
from covertlink.services.gateway.transmitting import transmit


class State:
    """Training has a lane of its own, so that transmissions go on beside it."""

    def __init__(self, config: Config) -> None:
        self.config, self.store = config, Store(config.folder_of("gateway"))
        self.peers = Peers(config)
        slots = Slots() if config.pace_queue else None
        lane = partial(Lane, self.store, config.max_queued)
        self.transmissions = lane("transmission", partial(transmit, self.peers, slots))
        self.trainings = lane("training", partial(teach, self.peers))
        self.sessions = Sessions(self.store.scratch, config.max_sessions)


def _state(request: Request) -> State:
    state: State = request.app.state.gateway
    return state


Gateway = Annotated[State, Depends(_state)]


def find(lane: Lane, id: str) -> Job:
    if job := lane.store.get(lane.kind, id):
        return job
    raise HTTPException(404, f"There is no such {lane.kind}: check the id.")


def job_fields(lane: Lane, job: Job) -> dict[str, Any]:
    """The fields of a `JobView`."""
    fields = {name: getattr(job, name) for name in ("id", "created", "status", "error")}
    return fields | {"progress": lane.progress(job)}
