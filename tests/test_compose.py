"""What can be checked of the containers without Docker. tests/docker runs them."""

import os
import re
import shutil

import pytest
import torch
import yaml

from covertlink.services.config import Config
from covertlink.shared.schemes.registry import SCHEMES
from covertlink.shared.weights.store import SHIPPED, Weights
from support import ROOT, covertlink


def services_in(file):
    return yaml.safe_load((ROOT / file).read_text())["services"]


SERVICES = services_in("docker-compose.yml")


def test_the_layout_keeps_willie_from_alice_bob_and_the_key():
    assert [name for name, s in SERVICES.items() if "ports" in s] == ["gateway"]
    assert SERVICES["gateway"]["ports"][0].startswith("127.0.0.1:")
    assert {n for n, s in SERVICES.items() if ":/keys" in str(s.get("volumes"))} == {"alice", "bob"}
    his = set(SERVICES["willie"]["networks"])
    beside = {name for name, s in SERVICES.items() if his & set(s.get("networks", []))}
    assert beside == {"willie", "channel", "gateway"}
    assert [name for name, s in SERVICES.items() if "build" in s] == ["prepare", "train"]


def test_every_setting_is_documented_and_reaches_a_container():
    names = {f"COVERTLINK_{name.upper()}" for name in Config.model_fields}
    documented = re.findall(r"COVERTLINK_\w+", (ROOT / "docs/deployment.md").read_text("utf-8"))
    assert names <= set(documented)
    given = {name for service in SERVICES.values() for name in service.get("environment", {})}
    assert names - given == {"COVERTLINK_OWN_DIR"}
    assert [n for n, s in SERVICES.items() if "COVERTLINK_TOKEN" in s.get("environment", {})] == [
        "gateway"
    ]


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_the_gpu_overlay_refuses_to_fall_back_to_the_cpu():
    overlay = services_in("docker/compose.gpu.yml")
    assert set(overlay) == set(SERVICES) - {"gateway", "channel"}
    done = covertlink("serve", "willie", env=os.environ | overlay["willie"]["environment"])
    assert done.returncode == 1 and "no CUDA device" in done.stderr


def test_willie_works_on_the_public_weights_and_gets_no_others(tmp_path):
    own, his = shutil.copytree(SHIPPED, tmp_path / "runs"), tmp_path / "public"
    (own / "semcovert.checkpoint").write_text("holds the hider")
    assert covertlink("public-weights", own, his).returncode == 0
    names = {path.stem for path in his.glob("*") if path.suffix not in ("", ".json")}
    assert names == {"grid", "adaptive", "semcovert-public", "dualpath-public"}
    assert (his / "detectors/keyed/ensemble.safetensors").exists()
    for scheme in SCHEMES.built_in:
        SCHEMES[scheme].public_receiver(Weights(his))

    shutil.rmtree(own / "detectors")
    assert covertlink("public-weights", own, his).returncode == 0
    assert not [*his.glob("detectors/*/*")]
    assert "other files" in covertlink("public-weights", his, own).stderr
    assert (own / "semcovert-covert.safetensors").exists()
