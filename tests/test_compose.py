"""Starts the services from the compose file's own commands, environment and health checks."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import torch
import yaml

from covertlink.services.client import Client
from covertlink.services.stack import free_ports
from support import ROOT, covertlink, until


def services_in(file):
    """With every variable at its default."""
    return yaml.safe_load(re.sub(r"\$\{\w+:-(\w*)\}", r"\1", (ROOT / file).read_text()))["services"]


SERVICES = services_in("docker-compose.yml")


def test_only_the_gateway_is_published_and_only_alice_and_bob_have_the_key():
    assert {name: s["ports"] for name, s in SERVICES.items() if "ports" in s} == {
        "gateway": ["127.0.0.1:8000:8000"]
    }
    holders = {name for name, s in SERVICES.items() if "keys:" in str(s.get("volumes"))}
    assert holders == {"alice", "bob"}
    assert re.findall(r"^USER (\d+)", (ROOT / "docker/Dockerfile").read_text(), re.M) == ["10001"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_the_gpu_overlay_refuses_to_fall_back_to_the_cpu():
    overlay = services_in("docker/compose.gpu.yml")
    assert set(overlay) == set(SERVICES) - {"gateway", "channel"}
    done = covertlink("serve", "willie", env=os.environ | overlay["willie"]["environment"])
    assert done.returncode == 1 and "no CUDA device" in done.stderr


def test_the_compose_file_runs_a_transmission(tmp_path, cover, secret):
    ports = free_ports()

    def environment(name):
        """Host names become loopback ports, and volumes become folders."""
        mounts = dict(volume.split(":")[1::-1] for volume in SERVICES[name].get("volumes", []))
        env = {}
        for variable, value in SERVICES[name]["environment"].items():
            if variable.endswith("_ADDRESS"):
                host, port = value.split(":")
                assert port == SERVICES[host]["environment"]["COVERTLINK_PORT"]
                value = f"127.0.0.1:{ports[host]}"
            elif value.startswith("/"):
                _, mount, *rest = Path(value).parts
                (volume := tmp_path / mounts[f"/{mount}"]).mkdir(exist_ok=True)
                value = str(volume.joinpath(*rest))
            env[variable] = value
        assert env["COVERTLINK_HOST"] == "0.0.0.0"
        env |= {"COVERTLINK_HOST": "127.0.0.1", "COVERTLINK_PORT": str(ports[name])}
        return os.environ | env | {"PATH": str(Path(sys.executable).parent)}

    def healthy(name):
        kind, *command = SERVICES[name]["healthcheck"]["test"]
        assert kind == "CMD"
        return subprocess.run(command, env=environment(name), capture_output=True).returncode == 0

    assert not healthy("alice") and not healthy("gateway")
    processes = []
    with ExitStack() as running:
        for name, service in SERVICES.items():
            for needed in service.get("depends_on", {}):
                until(lambda needed=needed: healthy(needed))
            processes.append(
                running.enter_context(subprocess.Popen(service["command"], env=environment(name)))
            )
            running.callback(processes[-1].terminate)
        until(lambda: healthy("gateway"))
        with Client(f"http://127.0.0.1:{ports['gateway']}") as client:
            assert client.send(cover, secret=secret).bob.status == "complete"
    assert [process.returncode for process in processes[:4]] == [0] * 4
