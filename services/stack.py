"""Runs the five services as child processes, on loopback."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import httpx

from covertlink.services.config import FOLDERS, PORTS
from covertlink.shared.errors import InputError

START_S = 180
STOP_S = 15
SHORT_LIFE_S, MOST_SHORT_LIVES = 60, 8
"""A service that dies this soon, this many times in a row, is not started again."""
HOLDERS = {
    "COVERTLINK_KEY_FILE": ["alice", "bob"],
    "COVERTLINK_TOKEN": ["gateway"],
    "COVERTLINK_DATA_DIR": [],
}
"""The settings that not every service is given."""
CALLS = {role: ["channel"] for role in PORTS} | {"gateway": [*PORTS]}
log = logging.getLogger(__name__)


def free_ports(gateway: int = 0) -> dict[str, int]:
    """A port for each role. The gateway's is free too, unless it is given."""
    with ExitStack() as sockets:
        try:
            bound = {
                role: sockets.enter_context(
                    socket.create_server(("127.0.0.1", gateway * (role == "gateway")))
                )
                for role in PORTS
            }
        except OSError:
            raise InputError(f"Port {gateway} is in use or not allowed: choose another.") from None
        return {role: listener.getsockname()[1] for role, listener in bound.items()}


class _Life:
    """One run of a service. Its log is passed on, and the last line is kept."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process, self.started, self._last_words = process, time.monotonic(), ""
        self._relay = threading.Thread(target=self._pass_on, daemon=True)
        self._relay.start()

    def ending(self) -> str:
        """Waits for it to end, and says how."""
        assert self.process.stdin
        self.process.stdin.close()
        status = self.process.wait()
        self._relay.join(STOP_S)
        how = (
            f"with status {status}" if status >= 0 else f"on a signal ({signal.strsignal(-status)})"
        )
        return f"{how}. Its last words: {self._last_words}" if self._last_words else f"{how}."

    def _pass_on(self) -> None:
        assert self.process.stderr
        with self.process.stderr as lines:
            for line in lines:
                self._last_words = line.decode(errors="replace").strip() or self._last_words
                with suppress(OSError):  # The log may be on a full disk.
                    os.write(2, line)


class Stack:
    """A context that is entered once all five are healthy. `env` adds COVERTLINK_* settings."""

    def __init__(self, data_dir: Path, port: int = 0, env: Mapping[str, str] | None = None) -> None:
        self.data_dir, self.ports, self.env = data_dir.resolve(), free_ports(port), env or {}
        self.url = f"http://127.0.0.1:{self.ports['gateway']}"
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._lives: dict[str, _Life] = {}
        self._short_lives = Counter[str]()

    def __enter__(self) -> Self:
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            for role in PORTS:
                self._start(role)
            self.await_health()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        # The gateway goes first, so that a running job is kept for next time and does not fail.
        for roles in (["gateway"], [role for role in PORTS if role != "gateway"]):
            running = [self.processes[role] for role in roles if role in self.processes]
            for process in running:
                process.terminate()
            for process in running:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(STOP_S)
                process.kill()
        for life in self._lives.values():
            life.ending()

    def await_health(self) -> None:
        deadline, state = time.monotonic() + START_S, "The gateway does not answer."
        with httpx.Client(trust_env=False, timeout=10) as http:
            while time.monotonic() < deadline:
                for role in self._dead():
                    raise InputError(
                        f"The {role} service stopped while starting, {self._lives[role].ending()}"
                    )
                with suppress(httpx.TransportError):
                    response = http.get(f"{self.url}/healthz")
                    if response.is_success:
                        return
                    state = response.text
                time.sleep(0.2)
        raise InputError(f"The services were not healthy within {START_S} s. {state}")

    def restart_dead(self) -> None:
        for role in self._dead():
            life = self._lives[role]
            short = time.monotonic() - life.started < SHORT_LIFE_S
            self._short_lives[role] = self._short_lives[role] + 1 if short else 0
            if self._short_lives[role] >= MOST_SHORT_LIVES:
                times = f"{MOST_SHORT_LIVES} times in a row"
                raise InputError(f"The {role} service has stopped {times}, {life.ending()}")
            log.warning("Restarting %s, which stopped %s", role, life.ending())
            self._start(role)

    def _dead(self) -> list[str]:
        return [role for role, process in self.processes.items() if process.poll() is not None]

    def _start(self, role: str) -> None:
        settings = {f"{peer}_address": f"127.0.0.1:{self.ports[peer]}" for peer in CALLS[role]}
        settings |= {"host": "127.0.0.1", "port": str(self.ports[role])}
        if role in FOLDERS:
            settings["own_dir"] = str(self.data_dir / FOLDERS[role])
        env = {
            name: value
            for name, value in {**os.environ, **self.env}.items()
            if role in HOLDERS.get(name.upper(), [role])
        } | {f"COVERTLINK_{name.upper()}": value for name, value in settings.items()}
        self.processes[role] = subprocess.Popen(
            [sys.executable, "-P", "-m", "covertlink.services.cli", "serve", role, "--attached"],
            env=env,
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C comes to this process, which stops the five in order.
        )
        self._lives[role] = _Life(self.processes[role])
