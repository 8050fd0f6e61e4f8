"""`make test-compose`: the real containers, under a project name and a port of their own."""

import json
import os
import shutil
import subprocess
import time
from contextlib import closing
from itertools import islice
from pathlib import Path

import httpx
import pytest

from covertlink.services.client import Client
from covertlink.services.stack import free_ports
from covertlink.shared.media import samples
from covertlink.shared.weights.store import SHIPPED
from support import ROOT, covertlink, self_signed, until

PROJECT, TOKEN = "covertlink-test", "a-token-for-the-tests"
PORTS = {"alice": 50051, "channel": 50052, "bob": 50053, "willie": 50054, "gateway": 8000}
COVERT = {
    f"{name}.safetensors" for name in ("semcovert-covert", "dualpath-covert", "dualpath-encoder")
}


class Compose:
    def __init__(self, **settings):
        self.settings = settings
        self.url = f"http://127.0.0.1:{settings['port']}"

    def __call__(self, *words, input=None):
        env = os.environ | {f"COVERTLINK_{k.upper()}": str(v) for k, v in self.settings.items()}
        env["COMPOSE_PROJECT_NAME"] = PROJECT
        command = [
            "docker",
            "compose",
            "--env-file",
            os.devnull,
            "-f",
            "docker-compose.yml",
            *words,
        ]
        return subprocess.check_output(command, cwd=ROOT, env=env, text=True, input=input or "")

    def inspect(self, role):
        id = self("ps", "--quiet", role).strip()
        return json.loads(subprocess.check_output(["docker", "inspect", id]))[0]

    def reach(self, role):
        """From that container: each service by name, and by each of its addresses."""
        peers = {name: [name, port] for name, port in PORTS.items()}
        for name, port in PORTS.items():
            for network, at in self.inspect(name)["NetworkSettings"]["Networks"].items():
                peers[f"{name} on {network.removeprefix(PROJECT + '_')}"] = [at["IPAddress"], port]
        script = Path(__file__).with_name("reach.py").read_text()
        return json.loads(self("exec", "-T", role, "python", "-", json.dumps(peers), input=script))


@pytest.fixture(scope="module")
def compose(tmp_path_factory):
    weights = shutil.copytree(SHIPPED, tmp_path_factory.mktemp("own") / "weights")
    compose = Compose(port=free_ports()["gateway"], weights=weights)
    compose("down", "--volumes")
    try:
        compose("up", "--build", "--wait")
        yield compose
    finally:
        print(compose("logs", "--tail", "30"))
        compose("down", "--volumes")


@pytest.fixture
def client(compose):
    with Client(compose.url, compose.settings.get("token")) as connected:
        yield connected


def test_the_five_share_one_image(compose):
    assert len({compose.inspect(role)["Config"]["Image"] for role in PORTS}) == 1


@pytest.mark.parametrize("scheme", ["keyed", "semcovert", "dualpath"])
def test_the_command_sends_with_no_set_up(compose, tmp_path, cover, secret, scheme):
    hidden = [samples.ROOM, "--covert"] if scheme == "dualpath" else [cover, "--secret", secret]
    done = covertlink("send", *hidden, "--scheme", scheme, "--url", compose.url, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    result = json.loads((tmp_path / "result.json").read_bytes())
    assert result["bob"]["status"] == "complete" and result["willie"]["verdict"] != "invalid"


def test_a_live_session_runs(compose, client):
    assert "<title>CovertLink" in httpx.get(compose.url, trust_env=False).text
    view = client.start_session(width=160, height=120)
    with closing(client.events(view.id, pictures=True)) as events:
        assert sum(not event.dropped for event in islice(events, 20)) >= 10
    client.end_session(view.id)


def test_willie_reaches_the_channel_and_nothing_else(compose, client, cover, secret):
    client.send(cover, secret=secret)
    his, control = compose.reach("willie"), compose.reach("alice")
    assert {name: answer for name, answer in his["peers"].items() if answer} == {
        **dict.fromkeys(["willie", "willie on air", "channel", "channel on air"], "connected"),
        **{"gateway": [403], "gateway on air": [403]},
    }
    assert control["peers"]["bob"] == control["peers"]["bob on link"] == "connected"
    assert compose.reach("gateway")["peers"]["gateway"] == [403]  # Any address but the machine's.

    forbidden = {*COVERT, "link.key"}
    assert forbidden <= set(control["files"]) and "grid.safetensors" in his["files"]
    assert not {*forbidden, "gateway.sqlite", "bob_secret.mp4"} & set(his["files"])
    mounts = {m.get("Name", m["Destination"]) for m in compose.inspect("willie")["Mounts"]}
    assert {m for m in mounts if not m.startswith("/run/secrets/")} == {
        f"{PROJECT}_{name}" for name in ("public-weights", "detectors")
    }


def test_a_job_outlives_bob(compose, client, long_clip, secret):
    id, killed = client.submit(long_clip, secret=secret, scheme="semcovert"), []

    def kill(progress):
        if 0 < progress < 0.5 and not killed:
            killed.append(compose("kill", "bob"))
            time.sleep(3)  # Long enough for a lookup of his name to fail.
            compose("up", "--detach", "--no-deps", "bob")

    assert client.wait(id, kill).bob.status == "complete" and killed
    metrics = httpx.get(f"{compose.url}/metrics", trust_env=False).text.splitlines()
    assert (
        sum(float(m.split()[-1]) for m in metrics if m.startswith("covertlink_retries_total")) > 0
    )


def test_data_outlives_the_containers_which_then_take_each_setting(
    compose, client, cover, tmp_path
):
    (payload := tmp_path / "payload").write_bytes(os.urandom(300))
    id, key = (
        client.send(cover, payload=payload).id,
        compose("exec", "bob", "cat", "/keys/link.key"),
    )
    compose("down")

    passed = {"token": TOKEN, "allowed_hosts": "lab.test", "max_queued": 7, "max_sessions": 2}
    passed |= {"max_upload_bytes": 10**8, "abandon_s": 9, "pace_queue": False, "log_level": "INFO"}
    compose.settings |= passed | {"device": "cpu", "threads": 1}
    for name, data in vars(self_signed(*PORTS)).items():
        (path := tmp_path / name).write_bytes(data)
        compose.settings[f"tls_{name}"] = path
    compose("up", "--wait")

    assert compose("exec", "bob", "cat", "/keys/link.key") == key
    with Client(compose.url, TOKEN) as holder:
        kept = holder.download(id, "bob_payload", tmp_path / "kept")
        assert kept.read_bytes() == payload.read_bytes()
        assert holder.send(cover, payload=payload).bob.status == "complete"
    until(
        lambda: (
            httpx.get(
                f"{compose.url}/healthz", headers={"host": "lab.test"}, trust_env=False
            ).is_success
        ),
        20,
    )
    given, his = compose.inspect("gateway")["Config"]["Env"], compose.reach("willie")
    assert {f"COVERTLINK_{name.upper()}={value}" for name, value in passed.items()} <= set(given)
    assert his["peers"]["gateway"] == [401] and TOKEN not in his["environment"].values()
    assert (
        his["environment"]["COVERTLINK_THREADS"] == "1" and his["environment"]["COVERTLINK_TLS_KEY"]
    )
