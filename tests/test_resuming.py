"""Work that resumes never passes an old result off as new."""

import os
import shutil

import pytest
import torch

from covertlink.shared.detectors.cards import TrainingBrief
from covertlink.shared.errors import InputError
from covertlink.shared.experiments.records import read_rows, select
from covertlink.shared.experiments.reproduce.running import Reproduction
from covertlink.shared.media import samples
from covertlink.shared.training import codec
from covertlink.shared.training.detector import train_detectors
from covertlink.shared.training.runs import TrainingRun
from covertlink.shared.training.traffic import TrafficPlan, shared_out
from covertlink.shared.weights.store import Weights
from support import ROOT, covertlink, footage, write_clip

POINTS = "[covertlink.schemes]\ntail = tail:SCHEME\n"


@pytest.fixture
def data(clips, tmp_path):
    return shutil.copytree(clips, tmp_path / "data")


def change(folder):
    """The names and the number of clips stay the same."""
    write_clip(folder / "room.mkv", 255 - footage(10, (96, 64), samples.ROOM))


def test_a_model_does_not_resume_on_other_data(data, tmp_path):
    def train():
        run = TrainingRun([data], None, tmp_path / "out", "", torch.device("cpu"), lambda *_: None)
        run.grid(codec.PRESETS["tiny"].cut_to(2, 0))
        return Weights(tmp_path / "out").card("grid")

    card = train()
    assert train().sha256 == card.sha256
    change(data)
    with pytest.raises(InputError, match="from other data"):
        train()


def test_a_detector_is_not_kept_for_other_data(data, simulation, tmp_path):
    def train():
        plan = TrafficPlan(scheme="semcovert", snrs_db=[25], pairs=shared_out(200))
        briefs = [TrainingBrief(name="mine", scheme="semcovert", kind="energy")]
        return train_detectors(plan, briefs, [data], simulation.weights, tmp_path, lambda _: None)

    assert train() == train()
    change(data)
    with pytest.raises(InputError, match="from other data"):
        train()


def test_a_reproduction_does_not_resume_on_other_data(data, simulation, tmp_path):
    folder = data.rename(tmp_path / "davis")
    reproduction = Reproduction(tmp_path, tmp_path / "out", simulation)
    assert reproduction.pending(["davis"]) == reproduction.pending(["davis"]) == ["davis"]
    change(folder)
    with pytest.raises(InputError, match="other davis data"):
        reproduction.pending(["davis"])


def test_a_changed_plug_in_is_measured_again_and_may_not_send_more_power(clips, tmp_path):
    (about := tmp_path / "tail-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: tail\nVersion: 1\n")
    (about / "entry_points.txt").write_text(POINTS)
    source = (ROOT / "docs/examples/plugin/tail.py").read_text()
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))

    def evaluated(old, new):
        assert old in source
        (tmp_path / "tail.py").write_text(source.replace(old, new))
        words = ["evaluate", clips, "--scheme", "tail", "--snr", 15, "--max-clips", 2]
        return covertlink(*words, "--out", tmp_path / "out", env=os.environ | {"PYTHONPATH": path})

    def secret_psnr_db(gain):
        assert evaluated("GAIN = 0.2", f"GAIN = {gain}").returncode == 0
        [row] = select(read_rows(tmp_path / "out/results.json"), capacity_ratio=1)
        return row["secret_psnr_db"]

    assert secret_psnr_db(0.2) > secret_psnr_db(0.02) + 3
    louder = evaluated("latent / scale,", "latent / scale * (1.1 if cargo else 1),")
    assert louder.returncode == 1 and "covert chunk at a power of 1.210" in louder.stderr
