"""The gateway's data folder: jobs and tallies in SQLite, and a folder of files for each job."""

import fcntl
import shutil
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from covertlink.shared.errors import InputError, is_out_of_space

FORMAT_VERSION = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE jobs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    created TEXT NOT NULL,
    settings TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'queued',
    error TEXT,
    result TEXT
);
CREATE TABLE tallies (
    job TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    null_kind TEXT NOT NULL,
    scheme TEXT NOT NULL,
    codec TEXT NOT NULL,
    channel TEXT NOT NULL,
    detector TEXT NOT NULL,
    snr_db REAL NOT NULL,
    capacity_ratio REAL NOT NULL,
    clip TEXT NOT NULL,
    valid INTEGER NOT NULL,
    scores BLOB NOT NULL,
    hidden BLOB NOT NULL,
    PRIMARY KEY (job, null_kind)
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

# A job's status changes here first, in memory, since a full disk must not stop it from ending.
_UNWRITTEN = """
PRAGMA temp_store = MEMORY;
CREATE TEMP TABLE unwritten (id TEXT PRIMARY KEY, status TEXT NOT NULL, error TEXT);
CREATE TEMP VIEW known AS
    SELECT number, id, kind, created, settings, result,
        coalesce(unwritten.status, jobs.status) AS status,
        coalesce(unwritten.error, jobs.error) AS error
    FROM jobs LEFT JOIN unwritten USING (id) WHERE unwritten.status IS NOT 'erased';
"""
_WRITE = (
    "DELETE FROM jobs WHERE id IN (SELECT id FROM unwritten WHERE status = 'erased')",
    "UPDATE jobs SET (status, error) = (SELECT status, error FROM unwritten WHERE id = jobs.id) "
    "WHERE id IN (SELECT id FROM unwritten)",
    "DELETE FROM unwritten",
)

Kind = Literal["transmission", "training"]
Status = Literal["queued", "running", "done", "failed", "cancelled"]


@dataclass(frozen=True)
class Job:
    """`settings` and `result` are JSON."""

    number: int
    id: str
    kind: Kind
    created: str
    settings: str
    status: Status
    error: str | None
    result: str | None


@dataclass(frozen=True)
class Tally:
    """One detector's scores for one transmission, beside the truth."""

    job: str
    null_kind: str
    scheme: str
    codec: str
    channel: str
    detector: str
    snr_db: float
    capacity_ratio: float
    clip: str
    """The hash of the cover file."""
    valid: bool
    scores: bytes
    """A little-endian float64 for each chunk."""
    hidden: bytes
    """A byte, 0 or 1, for each chunk."""


class Store:
    def __init__(self, root: Path) -> None:
        self.root, data_dir = root, root.parent
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.root.mkdir(mode=0o700, exist_ok=True)
        self._owner = (self.root / "lock").open("w")
        try:
            fcntl.flock(self._owner, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"Another gateway is using {data_dir}: stop it, or choose another."
            ) from None
        self._lock = threading.RLock()
        self._db = sqlite3.connect(self.root / "gateway.sqlite", check_same_thread=False)
        self._db.row_factory = sqlite3.Row
        self._db.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;")
        version = self._run("PRAGMA user_version")[0][0]
        if version == 0:
            self._db.executescript(_SCHEMA)
        elif version != FORMAT_VERSION:
            raise InputError(f"{data_dir} is from a later release (format {version}): upgrade.")
        self._db.executescript(_UNWRITTEN)
        self.scratch = self.root / "scratch"
        """For files that need not outlive the process."""
        self._recover()

    def folder(self, id: str) -> Path:
        return self.root / "jobs" / id

    def add(self, id: str, kind: Kind, settings: str) -> None:
        created = datetime.now(UTC).isoformat(timespec="seconds")
        self._run(
            "INSERT INTO jobs (id, kind, created, settings) VALUES (?, ?, ?, ?)",
            id,
            kind,
            created,
            settings,
        )

    def get(self, kind: Kind, id: str) -> Job | None:
        rows = self._run("SELECT * FROM known WHERE kind = ? AND id = ?", kind, id)
        return Job(**rows[0]) if rows else None

    def page(self, kind: Kind, limit: int, offset: int) -> tuple[list[Job], int]:
        """Newest first, beside the total."""
        query = "SELECT * FROM known WHERE kind = ? ORDER BY number DESC LIMIT ? OFFSET ?"
        jobs = [Job(**row) for row in self._run(query, kind, limit, offset)]
        return jobs, self._run("SELECT count(*) FROM known WHERE kind = ?", kind)[0][0]

    def unfinished(self, kind: Kind) -> list[Job]:
        """Oldest first."""
        query = (
            "SELECT * FROM known WHERE kind = ? AND status IN ('queued', 'running') ORDER BY number"
        )
        return [Job(**row) for row in self._run(query, kind)]

    def depth(self, kind: Kind) -> int:
        query = "SELECT count(*) FROM known WHERE kind = ? AND status IN ('queued', 'running')"
        return int(self._run(query, kind)[0][0])

    def mark(self, id: str, status: Status | Literal["erased"], error: str | None = None) -> None:
        """It holds at once, and reaches the disk as soon as there is room."""
        self._run("REPLACE INTO unwritten VALUES (?, ?, ?)", id, status, error)
        self.catch_up()

    def catch_up(self) -> None:
        """Writes what a full disk has held back, if it can."""
        with _if_there_is_room(), self._lock, self._db:
            self.scratch.mkdir(exist_ok=True)
            for query in _WRITE:
                self._db.execute(query)

    def finish(self, id: str, result: str, tallies: Iterable[Tally]) -> None:
        """One transaction, so that a job that is run again is never tallied twice."""
        with self._lock, self._db:
            self._db.execute(
                "UPDATE jobs SET status = 'done', result = ? WHERE id = ?", (result, id)
            )
            self._db.execute("DELETE FROM unwritten WHERE id = ?", (id,))
            for row in map(asdict, tallies):
                values = ", ".join(f":{column}" for column in row)
                self._db.execute(f"INSERT INTO tallies ({', '.join(row)}) VALUES ({values})", row)

    def erase(self, id: str) -> None:
        self.mark(id, "erased")
        shutil.rmtree(self.folder(id), ignore_errors=True)
        self.catch_up()

    def tallies(self, equal: Mapping[str, object]) -> list[Tally]:
        """The keys of `equal` are column names, and never a user's text."""
        query = f"SELECT * FROM tallies WHERE job IN (SELECT id FROM known) AND {_all_of(equal)}"
        return [Tally(**row) for row in self._run(query, *equal.values())]

    def reset_tallies(self, equal: Mapping[str, object]) -> None:
        self._run(f"DELETE FROM tallies WHERE {_all_of(equal)}", *equal.values())

    def _recover(self) -> None:
        """Requeues what was running when the gateway stopped, and removes what it left behind."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        known = {row["id"]: row["status"] for row in self._run("SELECT id, status FROM jobs")}
        for folder in (self.root / "jobs").glob("*"):
            if (status := known.get(folder.name, "cancelled")) == "cancelled":
                shutil.rmtree(folder, ignore_errors=True)
            elif status != "done":
                shutil.rmtree(folder / "outputs", ignore_errors=True)
            if status in ("done", "failed"):
                shutil.rmtree(folder / "inputs", ignore_errors=True)
        for id, status in known.items():
            if status == "cancelled":
                self.mark(id, "erased")
            elif status in ("queued", "running") and not (self.folder(id) / "inputs").exists():
                self.mark(id, "failed", "It ended while the disk was full: send it again.")
            elif status == "running":
                self.mark(id, "queued")
        self.catch_up()

    def _run(self, query: str, *values: object) -> list[Any]:
        with self._lock, self._db:
            return self._db.execute(query, values).fetchall()


@contextmanager
def _if_there_is_room() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as fault:
        if not is_out_of_space(fault):
            raise


def _all_of(equal: Mapping[str, object]) -> str:
    return " AND ".join(["1", *(f"{column} = ?" for column in equal)])
