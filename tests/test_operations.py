"""The commands that users type, and what happens when a process stops."""

import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from PIL import Image

from covertlink.services.client import Client
from covertlink.services.probe import fault_of
from covertlink.services.stack import free_ports
from covertlink.shared.schemes.keys import KeyFile
from support import (
    COVERTLINK,
    ROOT,
    VIDEO_SCHEMES,
    covertlink,
    frames_of,
    until,
)


def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    source = tmp_path / "source"
    for name in ("services", "shared"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = [
        sys.executable,
        "-m",
        "build",
        "--wheel",
        "--no-isolation",
        "--outdir",
        tmp_path,
        source,
    ]
    subprocess.run(build, check=True, capture_output=True, cwd=tmp_path)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    here = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    where = [sys.executable, "-c", "import covertlink.shared as s; print(s.__file__)"]
    assert subprocess.check_output(where, text=True, **here).startswith(str(tmp_path / "site"))

    done = covertlink("demo", **here)
    assert done.returncode == 0, done.stderr
    assert np.asarray(Image.open(tmp_path / "demo-output/side-by-side.png")).std() > 30
    for scheme in VIDEO_SCHEMES:
        folder = tmp_path / "demo-output" / scheme
        assert json.loads((folder / "result.json").read_text())["metrics"]["secret_psnr_db"] > 30
        assert len(frames_of(folder / "bob_secret.mp4")) == 35
    assert len(frames_of(tmp_path / "demo-output/dualpath/bob_depth.mp4")) == 50


def test_send_saves_the_outputs_and_overwrites_nothing(stack, cover, tmp_path):
    (payload := tmp_path / "note [b].txt").write_text("meet at noon")
    words = ["send", cover, "--payload", payload, "--url", stack.url, "--out", tmp_path / "out"]
    assert covertlink(*words).returncode == 0
    assert (tmp_path / "out/bob_payload.bin").read_text() == "meet at noon"
    assert "new or empty folder" in covertlink(*words).stderr


def test_errors_are_sentences(stack, cover, tmp_path):
    nobody = f"http://127.0.0.1:{free_ports()['gateway']}"
    for words, cause in (
        (["send", cover, "--url", nobody], "covertlink up"),
        (["send", __file__, "--url", stack.url], "cannot be decoded"),
        (["capacity", cover, "--snr", 1000], "snr_db"),
        (["up", "--port", stack.ports["gateway"], "--data-dir", tmp_path], "in use"),
        (["demo", "--out", cover.parent], "new or empty"),
    ):
        done = covertlink(*words)
        assert done.returncode == 1 and cause in done.stderr and "Traceback" not in done.stderr


def test_capacity_is_the_same_offline(client, cover):
    assert covertlink("capacity", cover).stdout.startswith(f"{client.capacity(cover).bytes} bytes")


def test_a_replaced_key_is_used_at_once(stack, client, cover, secret):
    keys = KeyFile(stack.data_dir / "keys/link.key")
    old = keys.read()
    assert covertlink("key", "replace", "--data-dir", stack.data_dir, input="n\n").returncode == 1
    assert keys.read() == old
    assert covertlink("key", "replace", "--data-dir", stack.data_dir, "--yes").returncode == 0
    assert keys.read().material != old.material
    assert client.send(cover, secret=secret).bob.status == "complete"


@pytest.mark.slow
def test_up_restarts_the_gateway_whose_job_then_finishes_and_leaves_nothing_behind(
    tmp_path, long_clip
):
    port = free_ports()["gateway"]
    command = [*COVERTLINK, "up", "--port", str(port), "--data-dir", tmp_path]

    def children(pattern=""):
        found = subprocess.run(
            ["pgrep", "-P", str(up.pid), "-f", f"serve {pattern}"], capture_output=True
        )
        return [int(pid) for pid in found.stdout.split()]

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as up:
        try:
            assert str(port) in up.stdout.readline()
            with Client(f"http://127.0.0.1:{port}") as client:
                id = client.submit(long_clip, codec="grid")
                until(lambda: list(tmp_path.glob(f"gateway/jobs/{id}/outputs/*")))
                [gateway] = children("gateway")
                os.kill(gateway, signal.SIGKILL)
                until(
                    lambda: (
                        children("gateway") not in ([], [gateway]) and not fault_of("gateway", port)
                    )
                )
                assert client.wait(id).metrics.chunks == client.detection_rate()["chunks"] == 80
            services = children()
        finally:
            up.terminate()
    assert up.returncode == 0 and len(services) == 5
    for pid in services:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


@pytest.mark.slow
def test_bench_times_every_interface_beside_x264(tmp_path):
    words = ["bench", "--scheme", "semcovert", "--height", 240, "--seconds", 0.4, "--no-paper"]
    done = covertlink(*words, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    start, *rows = json.loads((tmp_path / "bench.json").read_text())["rows"]
    assert [row.get("interface") for row in rows] == [None, "rest", "command", "python", "live"]
    assert start["up_s"] > 0 and all(row["fps"] > 0 for row in rows)
