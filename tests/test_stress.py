"""Small by default. `pytest tests/test_stress.py --full -s` runs them at full size."""

import random
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image

from covertlink.services.client import Client, GatewayError
from covertlink.services.stack import Stack
from covertlink.shared.media import samples
from support import CONTAINERS, encoded, footage, frames_of, memory_mb, own_gateway, write_clip


@pytest.mark.slow
def test_mixed_transmissions_survive_kills_of_every_process(tmp_path, full):
    count, clients, kills = (200, 8, 20) if full else (20, 4, 5)
    cover = write_clip(tmp_path / "cover.mkv", footage(20, (96, 64)))
    secret = write_clip(tmp_path / "secret.mkv", footage(10, (96, 64), samples.SECRET))
    room = write_clip(tmp_path / "room.mkv", footage(2, (96, 64), samples.ROOM))
    kinds = [
        (cover, {"scheme": "semcovert", "secret": secret}),
        (cover, {"scheme": "keyed", "secret": secret}),
        (cover, {"scheme": "keyed", "payload": True}),
        (cover, {"scheme": "semcovert", "channel": "rayleigh"}),
        (room, {"scheme": "dualpath", "covert": True}),
    ]
    finished, victims = [], Counter()

    def patiently(call, *arguments, **fields):
        deadline = time.monotonic() + 60
        while True:
            try:
                return call(*arguments, **fields)
            except GatewayError:
                assert time.monotonic() < deadline
                time.sleep(0.3)

    def send(number):
        video, fields = kinds[number % len(kinds)]
        if "payload" in fields:
            fields = fields | {"payload": tmp_path / f"{number}.bin"}
            fields["payload"].write_bytes(random.Random(number).randbytes(500))
        with Client(stack.url) as client:
            view = client.wait(patiently(client.submit, video, seed=number % 5, **fields))
            patiently(client.save, view, out := tmp_path / f"out-{number}")
        if "payload" in fields:
            assert (out / "bob_payload.bin").read_bytes() == fields["payload"].read_bytes()
        elif "secret" in fields:
            assert view.bob.status == "complete" and len(frames_of(out / "bob_secret.mp4")) == 10
        if fields["scheme"] != "keyed" and number >= 0:
            assert (view.metrics, view.willie) == (
                calm[number % 5].metrics,
                calm[number % 5].willie,
            )
        finished.append(view)
        return view

    def kill_and_restart():
        roles, start = [*stack.processes], len(finished)
        while len(finished) < start + count and not over.wait(0.05):
            done = victims.total()
            if done < kills and len(finished) - start > done * 0.8 * count / kills:
                stack.restart_dead()
                stack.await_health()
                stack.processes[role := roles[done % 5]].kill()
                stack.processes[role].wait()
                victims[role] += 1
            stack.restart_dead()

    over = threading.Event()
    with Stack(tmp_path / "data") as stack, ThreadPoolExecutor(clients + 1) as pool:
        calm = [send(number) for number in range(-5, 0)]
        before = memory_mb(stack)
        killer = pool.submit(kill_and_restart)
        try:
            list(pool.map(send, range(count), timeout=1500))
        finally:
            over.set()
        killer.result()
        with Client(stack.url) as client:
            pages = [
                client._request("GET", f"/v1/transmissions?limit=200&offset={n}") for n in (0, 200)
            ]
            jobs = [client.wait(job["id"]) for page in pages for job in page.json()["items"]]
            rate = client.detection_rate()
        after = memory_mb(stack)
    print(f"{len(jobs)} jobs, kills {dict(victims)}, memory {before:.0f} to {after:.0f} MB")
    assert victims.total() == kills and len(victims) == 5
    assert {view.id for view in finished} <= {job.id for job in jobs}
    assert rate["chunks"] + rate["invalid_chunks"] == sum(job.metrics.chunks for job in jobs)
    assert after < 1.1 * before


def damaged(data, rng):
    data, start = bytearray(data), int(len(data) * rng.random() ** 3)
    match rng.randrange(4):
        case 0:
            del data[start:]
        case 1:
            del data[start : start + rng.randrange(1, 500)]
        case 2:
            data[start : start + 8] = rng.choice([b"\0", b"\xff", b"\x7f"]) * 8
        case 3:
            for _ in range(rng.randrange(1, 30)):
                data[int(len(data) * rng.random() ** 2)] = rng.randrange(256)
    return bytes(data)


def test_damaged_uploads_are_refused_or_sent(stack, client, http, tmp_path, full):
    frames = footage(6, (64, 48))
    for suffix, codec in (CONTAINERS | {"mov": "mjpeg"}).items():
        encoded(
            tmp_path / f"a.{suffix}", frames, codec, "yuvj420p" if suffix == "mov" else "yuv420p"
        )
    first, *rest = map(Image.fromarray, frames)
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest)
    for suffix in ("jpg", "png", "webp", "bmp"):
        first.save(tmp_path / f"a.{suffix}")
    originals, rng = [path.read_bytes() for path in sorted(tmp_path.iterdir())], random.Random(0)
    outcomes, slowest = Counter(), 0
    for number in range(1000 if full else 80):
        files = {"cover": damaged(originals[number % len(originals)], rng)}
        fields = {"scheme": "semcovert", "trim_secret": "true"}
        if number % 3 == 0:
            files = {"cover": originals[0], "secret": files["cover"]}
        response = http.post("/v1/transmissions", files=files, data=fields)
        slowest = max(slowest, response.elapsed.total_seconds())
        assert response.status_code in (202, 422), (number, response.text)
        outcome = "refused"
        if response.is_success:
            id, deadline = response.json()["id"], time.monotonic() + 3
            route = f"/v1/transmissions/{id}"
            while (job := http.get(route).json())["status"] in ("queued", "running"):
                if time.monotonic() > deadline and job["progress"]:  # It now claims to be long.
                    break
                assert time.monotonic() < deadline + 60, number
                time.sleep(0.01)
            outcome = job["status"]
            assert not job["error"] or job["error"].startswith(("The cover", "The secret")), number
            client.delete(id)
        outcomes[outcome] += 1
    print(dict(outcomes), f"slowest answer {slowest:.2f} s")
    assert outcomes["refused"] and outcomes["done"] and http.get("/healthz").is_success


# When schemathesis fuzzes with invalid data, it trips over its own optional files.
@pytest.mark.parametrize(("phase", "mode"), [("coverage", "all"), ("fuzzing", "positive")])
def test_schemathesis_finds_no_fault(stack, tmp_path, full, phase, mode):
    with own_gateway(stack, tmp_path, max_queued=1, abandon_s=0.5) as (url, _):
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.json"]
        command += ["--checks", "not_a_server_error,response_schema_conformance", "--seed", "0"]
        command += ["--phases", phase, "--mode", mode, "--max-examples", "200" if full else "10"]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=900)
    print(done.stdout[-600:])
    assert done.returncode == 0, done.stdout
