"""Runs the jobs of one kind, one at a time and in order."""

import logging
import shutil
import sqlite3
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from fastapi import HTTPException
from pydantic import BaseModel

from covertlink.services.gateway import telemetry
from covertlink.services.gateway.faults import described
from covertlink.services.gateway.peers import Calls, PeerGone
from covertlink.services.gateway.store import Job, Kind, Store, Tally
from covertlink.shared.rpc import tracing
from covertlink.shared.rpc.calls import PeerError

STOP_S = 5
ATTEMPTS = 6
"""At a job, while services or the gateway itself keep dying under it."""
log = logging.getLogger(__name__)


@dataclass
class Run:
    """A job while it runs."""

    job: Job
    inputs: Path
    outputs: Path
    waited: bool
    """It was in the queue when the job before it ended."""
    calls: Calls = field(default_factory=Calls)
    progress: float = 0.0

    def advance(self, fraction: float) -> None:
        self.calls.check()
        self.progress = fraction


Work = Callable[[Run], tuple[BaseModel, list[Tally]]]


class Lane:
    def __init__(self, store: Store, most: int, kind: Kind, work: Work) -> None:
        self.store, self.most, self.kind, self.work = store, most, kind, work
        self._changed = threading.Condition()
        self._run: Run | None = None
        self._stopping = self._backlog = False
        self._thread = threading.Thread(target=self._loop, name=kind, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """A job that is cut short stays on record as running, and runs again at the next start."""
        with self._changed:
            self._stopping = True
            if self._run:
                self._run.calls.cancel()
            self._changed.notify_all()
        self._thread.join(STOP_S)

    def check_room(self) -> None:
        if self.store.depth(self.kind) >= self.most:
            raise HTTPException(
                429, f"{self.most} jobs are waiting: send it again later.", {"Retry-After": "10"}
            )

    @contextmanager
    def submission(self, settings: BaseModel) -> Iterator[tuple[str, Path]]:
        """Gives an id and a folder for the inputs, and queues the job unless the block raises."""
        tracing.current_id.set(id := uuid.uuid4().hex)
        inputs = self.store.folder(id) / "inputs"
        try:
            inputs.mkdir(parents=True)
            yield id, inputs
            with self._changed:
                self.check_room()
                self.store.add(id, self.kind, settings.model_dump_json())
                self._changed.notify_all()
        except BaseException:
            shutil.rmtree(inputs.parent, ignore_errors=True)
            raise

    def outputs(self, id: str) -> Path:
        return self.store.folder(id) / "outputs"

    def progress(self, job: Job) -> float:
        run = self._run
        return (
            1.0 if job.status == "done" else run.progress if run and run.job.id == job.id else 0.0
        )

    def erase(self, id: str) -> None:
        """A running job is cancelled, and erased as soon as it has stopped."""
        with self._changed:
            run = self._run
            if run and run.job.id == id:
                self.store.mark(id, "cancelled")
                run.calls.cancel()
                self._changed.wait_for(lambda: self._run is not run, STOP_S)
            else:
                self.store.erase(id)

    def _loop(self) -> None:
        while True:
            try:
                with self._changed:
                    self._changed.wait_for(
                        lambda: self._stopping or self.store.unfinished(self.kind)
                    )
                    if self._stopping:
                        return
                    job = self.store.unfinished(self.kind)[0]
                    self.store.mark(job.id, "running")
                    inputs = self.store.folder(job.id) / "inputs"
                    self._run = run = Run(job, inputs, self.outputs(job.id), self._backlog)
                self._execute(run)
            except Exception:  # The records could not be read or written.
                log.exception("The %s queue is stalled, and will try again", self.kind)
                threading.Event().wait(STOP_S)

    def _execute(self, run: Run) -> None:
        id, outcome, error, again = run.job.id, None, None, False
        tracing.current_id.set(id)
        attempts = run.inputs / "attempts"  # A byte for each, so that it outlives a crash.
        shutil.rmtree(run.outputs, ignore_errors=True)
        try:
            with attempts.open("ab") as file:
                file.write(b".")
            if attempts.stat().st_size > ATTEMPTS:
                raise PeerGone(f"The gateway stopped under this job, in {ATTEMPTS} attempts.")
            log.info("The %s began", self.kind)
            with telemetry.JOB_SECONDS.labels(self.kind).time():
                outcome = self.work(run)
        except Exception as fault:
            error = None if run.calls.cancelled else described(fault, log)
            lost = isinstance(fault, PeerError) and not isinstance(fault, PeerGone)
            again = lost and attempts.stat().st_size < ATTEMPTS
            shutil.rmtree(run.outputs, ignore_errors=True)
        with self._changed:
            cancelled, self._run = run.calls.cancelled, None
            run.calls.cancel()
            self._changed.notify_all()
            if self._stopping:
                return attempts.unlink(missing_ok=True)
            if again and not cancelled:
                log.warning("The %s will start again", self.kind)
                return telemetry.RETRIES.inc()
            if outcome and not cancelled:
                try:
                    self.store.finish(id, outcome[0].model_dump_json(), outcome[1])
                except sqlite3.Error as fault:
                    outcome, error = None, described(fault, log)
                    shutil.rmtree(run.outputs, ignore_errors=True)
            if cancelled:
                self.store.erase(id)
            elif not outcome:
                self.store.mark(id, "failed", error)
            shutil.rmtree(run.inputs, ignore_errors=True)
            self.store.catch_up()
            self._backlog = self.store.depth(self.kind) > 0
        status = "cancelled" if cancelled else "done" if outcome else "failed"
        telemetry.JOBS.labels(self.kind, status).inc()
        log.info("The %s is %s", self.kind, status)
