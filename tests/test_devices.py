"""`make gpu-check` runs these with --device cuda. Otherwise the CPU stands on both sides."""

import os

import numpy as np
import pytest
import torch

from covertlink.shared.detectors import neural
from covertlink.shared.detectors.cards import TrainingBrief
from covertlink.shared.errors import InputError
from covertlink.shared.experiments.settings import Settings
from covertlink.shared.experiments.simulation import LocalLink, Simulation
from covertlink.shared.experiments.transmission import Transmission
from covertlink.shared.media import samples
from covertlink.shared.media.outputs import Outputs
from covertlink.shared.media.reading import open_video
from covertlink.shared.training import adaptive, codec, semcovert, traffic
from covertlink.shared.training.detector import train_detectors
from covertlink.shared.training.dualpath import recipes
from covertlink.shared.training.dualpath.run import train_dualpath
from covertlink.shared.training.runs import TrainingRun
from covertlink.shared.training.traffic import TrafficPlan, shared_out
from covertlink.shared.weights import devices, precision
from covertlink.shared.weights.store import Weights
from support import footage, write_clip

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def device(request):
    try:
        return devices.choose_device(request.config.getoption("--device"))
    except InputError as error:
        pytest.exit(str(error), 1)


@pytest.mark.parametrize(
    ("fields", "hidden"),
    [
        ({"scheme": "keyed", "codec": "grid"}, "payload"),
        ({"scheme": "keyed", "codec": "adaptive"}, "payload"),
        ({"scheme": "semcovert"}, "secret"),
        ({"scheme": "dualpath", "covert": True}, None),
    ],
    ids=["keyed-grid", "keyed-adaptive", "semcovert", "dualpath"],
)
def test_a_scheme_crosses_between_devices(device, fields, hidden, cover, secret, tmp_path):
    settings = Settings(**fields, seed=0, record=True)
    (payload := tmp_path / "payload").write_bytes(os.urandom(2000))
    cover = cover if hidden else write_clip(tmp_path / "a.mkv", footage(2, source=samples.ROOM))
    simulations = {each: Simulation(device=str(each)) for each in {CPU, device}}

    def send(alices, bobs, name):
        links = [
            LocalLink(settings, simulations[d].weights, simulations[d].shelf)
            for d in (alices, bobs)
        ]
        links[1].sender = links[0].sender
        hiding = (
            open_video(secret) if hidden == "secret" else None,
            payload if hidden == "payload" else None,
        )
        transmission = Transmission(settings, open_video(cover), *hiding)
        return transmission.run("test", links[1], Outputs(tmp_path / name, True), lambda _: None)

    expected = send(CPU, CPU, "cpu")
    for name, ends in {"there": (device, CPU), "back": (CPU, device)}.items():
        result = send(*ends, name)
        assert result.bob.status == "complete" and result.bob.found_chunks == expected.hidden_chunks
        assert result.willie.verdict == expected.willie.verdict
        for figure in ("cover_psnr_db", "secret_psnr_db"):
            wanted = getattr(expected.metrics, figure)
            assert getattr(result.metrics, figure) == pytest.approx(wanted, abs=0.05)
        if hidden == "payload":
            assert (tmp_path / name / "bob_payload.bin").read_bytes() == payload.read_bytes()
        if not hidden:
            here, there = (
                [
                    np.load(tmp_path / run / f"{each}.npy")
                    for each in ("bob_segmentation", "bob_depth")
                ]
                for run in (name, "cpu")
            )
            assert (here[0] == there[0]).mean() > 0.98
            assert np.abs(here[1] - there[1]).mean() < 0.02  # Metres.


@pytest.mark.parametrize("name", ["grid", "adaptive", "semcovert", "dualpath"])
def test_training_takes_steps_and_the_cpu_runs_the_result(device, name, clips, scenes, tmp_path):
    steps, data = [], scenes if name == "dualpath" else clips
    run = TrainingRun([data], None, tmp_path, "", device, lambda *news: steps.append(news[2]))
    {
        "grid": lambda: run.grid(codec.PRESETS["tiny"].cut_to(3, 0)),
        "adaptive": lambda: run.adaptive(adaptive.PRESETS["tiny"].cut_to(3, 0)),
        "semcovert": lambda: run.semcovert(semcovert.PRESETS["tiny"].cut_to(3, 0), None),
        "dualpath": lambda: train_dualpath(run, recipes.PRESETS["tiny"], ()),
    }[name]()
    assert len(steps) >= 3 and np.isfinite([v for each in steps for v in each.values()]).all()
    fields = {"codec": name} if name in ("grid", "adaptive") else {"scheme": name}
    clip = write_clip(tmp_path / "a.mkv", footage(1, (96, 64)))
    result = Simulation(tmp_path, "cpu").send(clip, **fields)
    assert result.metrics.signal_power == pytest.approx(1, abs=0.1)
    assert "other weights" in result.willie.objection


def test_every_detector_trains(device, clips, tmp_path, monkeypatch):
    monkeypatch.setattr(neural, "MIN_STEPS", 5)
    monkeypatch.setattr(traffic, "SIZES", [(64, 48)])
    plan = TrafficPlan(scheme="semcovert", snrs_db=[25], pairs=shared_out(100))
    about = {"scheme": "semcovert", "kind": "ensemble", "name": "mine", "data": [], "command": ""}
    [card] = train_detectors(
        plan, [TrainingBrief(**about)], [clips], Weights(None, device), tmp_path, lambda _: None
    )
    assert card.controls[0].auc > 0.8 and np.isfinite([t.chunk for t in card.thresholds]).all()


@pytest.fixture
def gpus(monkeypatch):
    """Two pretended GPUs, which torch has no kernels for until `works` is set."""
    state = {"works": False}

    def ones(*_, device):
        if not state["works"]:
            raise RuntimeError("no kernel image is available\nmore")
        return torch.zeros(1)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", lambda index: state.update(current=index))
    monkeypatch.setattr(torch, "ones", ones)
    devices._fault_of.cache_clear()
    yield state
    devices._fault_of.cache_clear()


def test_a_gpu_that_torch_cannot_drive_is_passed_over_or_refused(gpus):
    assert devices.choose_device("auto") == CPU
    with pytest.raises(InputError, match="cannot drive GPU 0: no kernel image"):
        devices.choose_device("cuda")


def test_each_rank_takes_its_own_gpu_and_none_that_is_not_there(gpus, monkeypatch):
    gpus["works"] = True
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert devices.choose_device() == torch.device("cuda", 1) and gpus["current"] == 1
    monkeypatch.setenv("LOCAL_RANK", "2")
    with pytest.raises(InputError, match="no GPU 2 among the 2"):
        devices.choose_device()


def test_a_simulation_obeys_the_device_setting(monkeypatch):
    monkeypatch.setenv("COVERTLINK_DEVICE", "cuda:99")
    with pytest.raises(InputError, match="cuda:99"):
        Simulation()


def test_a_processor_that_has_bfloat16_still_runs_trained_models_in_float32(monkeypatch):
    monkeypatch.setattr(precision, "_has_bfloat16", lambda _: True)
    with precision.mixed_precision(CPU):
        assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == torch.float32
