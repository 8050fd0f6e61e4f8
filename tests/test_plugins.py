"""The worked example, installed as a user would; and a codec and a channel beside it."""

import os
import shutil
import subprocess
import sys

import pytest

from covertlink.services.client import Client
from covertlink.services.stack import Stack
from covertlink.shared.errors import InputError
from covertlink.shared.experiments.records import read_rows, select
from covertlink.shared.plugins import Registry
from support import ROOT, covertlink

OTHERS = """
import numpy as np
from covertlink.shared.link.channel import Awgn

class Inverted(Awgn):
    def __call__(self, signal, variance, rng):
        return super().__call__(-signal, variance, rng)[0], np.full(len(signal) // 2, -1 + 0j)

class Thumbnail:
    models = "thumbnail"

    def __init__(self, weights):
        pass

    def encode(self, frames):
        values = (frames[2, ::4, ::4] / 128 - 1).astype(np.float32).ravel()
        latent = np.pad(values, (0, frames[0, ..., 0].size // 2 - len(values)))
        scale = float(np.sqrt(np.mean(latent**2)))
        return latent / scale, scale

    def decode(self, header, signal, variance):
        _, height, width, _ = header.geometry.padded_shape
        small = signal[: 3 * height * width // 16].reshape(1, height // 4, -1, 3) * header.scale
        pixels = (128 * (small + 1)).clip(0, 255).astype(np.uint8)
        return pixels.repeat(5, 0).repeat(4, 1).repeat(4, 2)
"""
POINTS = """
[project.entry-points."covertlink.codecs"]
thumbnail = "others:Thumbnail"
[project.entry-points."covertlink.channels"]
inverted = "others:Inverted"
[tool.setuptools]
py-modules = ["tail", "others"]
"""


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(ROOT / "docs/examples/plugin", folder / "source")
    (source / "others.py").write_text(OTHERS)
    (source / "pyproject.toml").write_text((source / "pyproject.toml").read_text() + POINTS)
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--target"]
    subprocess.run([*pip, folder / "site", source], check=True, capture_output=True)
    return os.environ | {"PYTHONPATH": str(folder / "site")}


def test_the_example_is_short():
    assert len((ROOT / "docs/examples/plugin/tail.py").read_text().splitlines()) < 60


@pytest.mark.slow
def test_a_new_detector_is_trained_and_compared_in_a_report(env, clips, tmp_path):
    here = {"env": env, "cwd": tmp_path}
    training = ["train", "detector", "--scheme", "tail", "--detector", "profile", "--chunks", 300]
    assert "AUC" in covertlink(*training, "--data", clips, **here).stdout
    sweep = ["evaluate", clips, "--scheme", "tail", "--snr", 25, "--weights", "runs"]
    done = covertlink(*sweep, "--detector", "profile", "--detector", "ensemble", **here)
    assert done.returncode == 0, done.stderr
    [row] = select(read_rows(tmp_path / "evaluation/results.json"), capacity_ratio=1)
    assert row["secret_psnr_db"] > 20 and row["detection"]["profile"]["auc"] > 0.9
    assert "None has been trained" in row["objections"]["ensemble"]


def test_each_kind_works_in_the_services_and_the_console(env, cover, secret, tmp_path, page):
    with Stack(tmp_path, env=env) as stack, Client(stack.url) as client:
        view = client.send(cover, secret=secret, scheme="tail", channel="inverted")
        assert view.metrics.secret_psnr_db > 25 and view.willie.verdict == "invalid"
        view = client.send(cover, secret=secret, scheme="keyed", codec="thumbnail")
        assert view.bob.status == "complete" and 15 < view.metrics.cover_psnr_db < 25
        small = {"clips": [secret], "chunks": 200}
        assert client.train_detector(scheme="tail", detector="profile", **small).kind == "profile"

        page.goto(stack.url)
        page.get_by_text("tail", exact=True).first.click()
        page.click("#toggle")
        page.wait_for_selector("#secret-db:has-text('dB')")
        for name, option in (("channel", "inverted"), ("detector", "profile")):
            assert page.locator(f"#train-form [name={name}] [value={option}]").count() == 1


def test_a_broken_part_and_an_unknown_name_are_explained():
    registry = Registry("codec", {"broken": "no_such_module:Thing"})
    with pytest.raises(InputError, match=r"'broken' does not load.*no_such_module"):
        registry["broken"]
    with pytest.raises(InputError, match="choose from broken"):
        registry["other"]
