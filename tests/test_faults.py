"""Processes that die, disks that fill, and queues that overflow."""

import os
import resource
import sqlite3
import subprocess
import time
from http.client import HTTPConnection

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from covertlink.services.client import Client, GatewayError
from covertlink.services.config import Config
from covertlink.services.gateway import peers
from covertlink.services.stack import Stack, free_ports
from covertlink.shared.errors import InputError
from support import COVERTLINK, ROOT, own_gateway, until

PART = b'--x\r\nContent-Disposition: form-data; name="cover"; filename="a"\r\n\r\n'


def under_way(http, id):
    until(lambda: http.get(f"/v1/transmissions/{id}").json()["progress"] > 0)
    return id


def test_a_job_outlives_a_killed_service(stack, client, http, long_clip):
    id = under_way(http, client.submit(long_clip, codec="grid"))
    stack.processes["bob"].kill()
    stack.processes["bob"].wait()
    try:
        assert "Bob is not reachable" in http.get("/healthz").json()["services"]["bob"]["error"]
        assert http.get(f"/v1/transmissions/{id}/outputs/bob_cover").status_code == 404
    finally:
        stack.restart_dead()
    assert client.wait(id).metrics.chunks == 80


def test_a_service_that_keeps_dying_stops_the_stack_with_its_last_words(tmp_path):
    stack = Stack(tmp_path, env={"COVERTLINK_THREADS": "none"})
    stack._start("channel")
    with pytest.raises(InputError, match=r"channel service has stopped 8 times.*threads"):
        until(stack.restart_dead)


def test_a_service_that_stays_away_is_named(monkeypatch):
    monkeypatch.setattr(peers, "RESTART_S", 0.5)
    nobody = peers.Peers(Config(bob_address=f"127.0.0.1:{free_ports()['bob']}"))
    with pytest.raises(peers.PeerGone, match="Bob is not reachable"):
        nobody.describe("bob", wait=True)


def test_cancelling_stops_the_work_everywhere(stack, client, http, long_clip):
    client.delete(under_way(http, client.submit(long_clip, snr_db=30)))
    processes = [psutil.Process(process.pid) for process in stack.processes.values()]
    time.sleep(0.5)
    before = [sum(process.cpu_times()[:2]) for process in processes]
    time.sleep(1)
    assert all(sum(p.cpu_times()[:2]) - was < 0.3 for p, was in zip(processes, before, strict=True))


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_limit_on_file_size_counts_as_a_full_disk(stack, tmp_path, cover):
    with own_gateway(stack, tmp_path) as (url, gateway), Client(url) as client:
        room = cover.stat().st_size + 1000
        resource.prlimit(gateway.pid, resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
        id = client.submit(cover, record=True)
        with pytest.raises(GatewayError, match="disk is full"):
            client.wait(id)
        with pytest.raises(InputError, match="no such output"):
            client.download(id, "bob_cover", tmp_path / "a.mp4")
        (large := tmp_path / "large").write_bytes(bytes(2 * room))
        with pytest.raises(GatewayError, match="disk is full"):
            client.submit(cover, payload=large)
        assert [path.name for path in tmp_path.glob("gateway/jobs/*/*")] == ["names.json"]
        assert client.send(cover).status == "done"


def test_a_full_queue_and_a_large_upload_are_refused_unread(stack, tmp_path, long_clip):
    limits = {"max_queued": 1, "max_upload_bytes": 20 << 20}
    with own_gateway(stack, tmp_path, **limits) as (url, _), Client(url) as client:

        def promise(size):
            """Sends the headers alone."""
            connection = HTTPConnection(url.removeprefix("http://"), timeout=20)
            headers = {
                "content-length": str(size),
                "content-type": "multipart/form-data; boundary=x",
            }
            connection.request("POST", "/v1/transmissions", headers=headers)
            return connection.getresponse()

        response = promise(21 << 20)
        assert response.status == 413 and b"20,971,520 bytes" in response.read()
        chunked = httpx.post(
            f"{url}/v1/capacity",
            content=iter([PART, *[bytes(1 << 20)] * 21, b"\r\n--x--\r\n"]),
            headers={"content-type": "multipart/form-data; boundary=x"},
            trust_env=False,
        )
        assert chunked.status_code == 413 and "20,971,520 bytes" in chunked.text
        id = client.submit(long_clip)
        assert promise(1000).status == 429
        client.delete(id)


def test_metrics_count_frames_jobs_and_each_stage(client, http, cover):
    def read():
        families = text_string_to_metric_families(http.get("/metrics").text)
        return {
            (s.name, *s.labels.values()): s.value for family in families for s in family.samples
        }

    client.send(cover, scheme="semcovert")
    before = read()
    client.send(cover, scheme="semcovert")
    grown = {key: value - before.get(key, 0) for key, value in read().items()}
    assert grown["covertlink_frames_total", "semcovert"] == 30
    assert read()["covertlink_queue_depth", "transmission"] == 0
    for stage in ("alice", "channel", "bob", "willie"):
        assert grown["covertlink_stage_seconds_count", stage] == 6
        assert grown["covertlink_stage_seconds_sum", stage] > 0


def test_every_service_logs_the_id_and_a_first_release_folder_opens(tmp_path, cover):
    folder, port = tmp_path / "gateway", free_ports()["gateway"]
    (folder / "jobs/old/inputs").mkdir(parents=True)
    (folder / "jobs/old/inputs/cover").write_bytes(cover.read_bytes())
    with sqlite3.connect(folder / "gateway.sqlite") as database:
        database.executescript((ROOT / "tests/data/gateway-1.sql").read_text())
    command = [*COVERTLINK, "up", "--port", str(port), "--data-dir", tmp_path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        command, env=os.environ | {"COVERTLINK_LOG_LEVEL": "INFO"}, **pipes
    ) as up:
        try:
            up.stdout.readline()
            with Client(f"http://127.0.0.1:{port}") as client:
                view = client.wait("old")
        finally:
            up.terminate()
        log = up.stderr.read()
    assert (view.settings.codec, view.metrics.frames, view.willie.objection) == ("grid", 28, None)
    for role in ("gateway", "alice", "channel", "bob", "willie"):
        assert f"{role} INFO old " in log
