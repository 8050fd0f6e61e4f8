"""The sessions that run, and a few that have ended."""

import shutil
import threading
import uuid
from collections.abc import Callable
from pathlib import Path

from fastapi import HTTPException

from covertlink.services.gateway.live.session import Session
from covertlink.shared.rpc import tracing

REMEMBERED = 8


class Sessions:
    def __init__(self, scratch: Path, most: int) -> None:
        self.scratch, self.most = scratch, most
        self._sessions: dict[str, Session] = {}
        self._starting, self._lock = 0, threading.RLock()

    def running(self) -> list[Session]:
        with self._lock:
            return [session for session in self._sessions.values() if not session.ended.is_set()]

    def check_room(self) -> None:
        with self._lock:
            if len(self.running()) + self._starting >= self.most:
                raise HTTPException(429, f"{self.most} sessions are running: end one first.")

    def start(self, make: Callable[[str, Path], Session]) -> Session:
        """`make` gets an id, and a folder for the uploads."""
        with self._lock:
            self.check_room()
            self._starting += 1
            for id in [id for id, s in self._sessions.items() if s.ended.is_set()][:-REMEMBERED]:
                del self._sessions[id]
        tracing.current_id.set(id := uuid.uuid4().hex)
        try:
            (folder := self.scratch / id).mkdir()
            session = make(id, folder)
            with self._lock:
                self._sessions[id] = session
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        finally:
            with self._lock:
                self._starting -= 1
        return session

    def find(self, id: str) -> Session:
        if id not in self._sessions:
            raise HTTPException(404, "There is no such session: start a new one.")
        self._sessions[id].audience.attend()
        return self._sessions[id]

    def delete(self, id: str) -> None:
        self.find(id).end()
        with self._lock:
            self._sessions.pop(id, None)

    def end_all(self) -> None:
        for session in self.running():
            session.end("The gateway stopped.")
