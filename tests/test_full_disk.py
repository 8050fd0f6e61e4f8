"""The gateway on a real file system of a few megabytes, which the tests fill."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import pytest

from covertlink.services.client import Client, GatewayError
from support import encoded, footage, frames_of, own_gateway, until

PAGE = 4096


class Disk:
    """A tmpfs in a mount namespace of its own, so it needs no root and leaves nothing mounted."""

    def __init__(self, holder, folder):
        self.folder, self.seen = folder, Path(f"/proc/{holder.pid}/root{folder}")
        self.enter = ["nsenter", f"--target={holder.pid}", "-U", "-m", "--preserve-credentials"]

    def free(self):
        return os.statvfs(self.seen).f_bavail * PAGE

    def fill(self, leave=0):
        with (self.seen / "filler").open("ab", buffering=0) as filler, suppress(OSError):
            while self.free() > leave:
                filler.write(bytes(max(PAGE, self.free() - leave)))

    def empty(self):
        (self.seen / "filler").unlink(missing_ok=True)


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=12m tmpfs "$0" && echo mounted && cat'
    command = ["sh", "-c", 'exec unshare -Urm sh -c "$0" "$1"', script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            assert not os.environ.get("CI"), "CI needs user namespaces"
            pytest.skip("needs Linux's user namespaces")
        yield Disk(holder, folder)


@contextmanager
def gateway_on(stack, disk):
    with own_gateway(stack, disk.folder, disk.enter) as (url, process), Client(url) as client:
        yield client, process


@contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def state_of(client, id):
    return httpx.get(f"{client.url}/v1/transmissions/{id}", trust_env=False).json()


def test_whatever_room_is_left_a_job_is_whole_or_says_why_not(stack, disk, tmp_path):
    """The room runs out at the upload, at each output in turn, and at the record."""
    cover, secret = (  # Smaller than the outputs, so that a job can start and not finish.
        encoded(tmp_path / f"{count}.mp4", footage(count), "libx264", options={"crf": "35"})
        for count in (28, 12)
    )
    fields = {"secret": secret, "scheme": "semcovert"}
    with gateway_on(stack, disk) as (client, gateway):
        before = disk.free()
        kept = client.send(cover, **fields)
        uploads, outputs = cover.stat().st_size + secret.stat().st_size, before - disk.free()
        steps = range(uploads, uploads + outputs + 16 * PAGE, outputs // 12)
        endings = []
        for leave in (0, uploads // 2, *steps, 3 * (uploads + outputs)):
            disk.fill(leave)
            id = None
            try:
                client.wait(id := client.submit(cover, **fields))
                assert len(frames_of(client.download(id, "willie_cover", tmp_path / "a"))) == 28
                endings.append("done")
            except GatewayError as error:
                assert "disk is full" in str(error)
                endings.append("failed" if id else "refused")
            assert len(frames_of(client.download(kept.id, "bob_secret", tmp_path / "a"))) == 12
            disk.empty()
            if id:
                client.delete(id)
        assert set(endings) == {"refused", "failed", "done"} and gateway.poll() is None


@pytest.mark.parametrize("progress", [None, 0, 0.76], ids=["first write", "Bob", "Willie"])
def test_with_no_byte_free_a_job_fails_and_delete_makes_room(
    stack, disk, cover, tmp_path, progress
):
    long_clip = encoded(tmp_path / "a.mp4", np.tile(footage(25), (8, 1, 1, 1)), "mpeg4")
    with gateway_on(stack, disk) as (client, gateway):
        kept = client.send(cover, scheme="semcovert", record=True)
        if progress is None:
            with frozen(stack.processes["bob"]):
                id = client.submit(long_clip, scheme="semcovert")
                disk.fill()
        else:
            id = client.submit(long_clip, scheme="semcovert")
            until(lambda: state_of(client, id)["progress"] > progress)
            with frozen(gateway):
                disk.fill()
        with pytest.raises(GatewayError, match="disk is full"):
            client.wait(id)
        disk.fill()
        client.delete(kept.id)
        assert client.send(cover, scheme="semcovert").status == "done"


def test_it_starts_on_a_full_disk(stack, disk, cover, tmp_path):
    with gateway_on(stack, disk) as (client, gateway):
        kept = client.send(cover, scheme="semcovert", record=True)
        with frozen(stack.processes["bob"]):
            running = client.submit(cover, scheme="semcovert")
            until(lambda: state_of(client, running)["status"] == "running")
            gateway.kill()
    disk.fill()
    with gateway_on(stack, disk) as (client, _):
        with pytest.raises(GatewayError, match="disk is full"):
            client.wait(running)
        assert len(frames_of(client.download(kept.id, "bob_cover", tmp_path / "a"))) == 28
        disk.fill()
        client.delete(kept.id)
        assert client.send(cover, scheme="semcovert").status == "done"
    with gateway_on(stack, disk) as (client, _):
        assert state_of(client, running)["status"] == "failed"
        assert "no such" in state_of(client, kept.id)["detail"]
