"""No input is dropped, or mistaken for another kind, in silence."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from covertlink.services.cli.main import app
from covertlink.shared.errors import InputError
from covertlink.shared.experiments.records import read_rows
from covertlink.shared.experiments.sweep.cases import Grid
from covertlink.shared.media import samples
from covertlink.shared.media.datasets import find_clips
from covertlink.shared.media.reading import open_video
from covertlink.shared.training.crops import Crops
from covertlink.shared.weights.store import SHIPPED, Weights
from support import footage


def command(*words):
    """Its exit status, and what it printed without the boxes."""
    done = CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False)
    return done.exit_code, " ".join(done.output.replace("│", "").split())


def save_all(folder, pictures, name="{:05}.png"):
    folder.mkdir(parents=True)
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(folder / name.format(number))
    return folder


def test_evaluate_takes_every_willie_snr(clips, tmp_path):
    words = ["evaluate", clips, "--scheme", "semcovert", "--snr", 25, "--max-frames", 5]
    assert command(*words, "--willie-snr", 0, "--willie-snr", 10, "--out", tmp_path)[0] == 0
    assert {row["willie_snr_db"] for row in read_rows(tmp_path / "results.json")} == {0, 10}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["send", samples.COVER, "--snr", 5, "--snr", 9], "--snr takes one value"),
        (["evaluate", ".", "--attack-power", -20], "needs --attack"),
        (["evaluate", ".", "--weights", "."], "holds no weights"),
        (["train", "grid", "--data", ".", "--weights", "."], "no grid weights"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(words, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, output = command(*words)
    assert status == 2 and cause in output


@pytest.mark.parametrize(
    "fields",
    [
        {"schemes": ["semcovert"], "dither": False},
        {"schemes": ["semcovert"], "design_snr_db": 10},
        {"schemes": ["keyed"], "dither": False, "capacity_ratios": [0.5]},
    ],
)
def test_a_sweep_refuses_a_setting_that_no_case_uses(fields):
    with pytest.raises(InputError, match="leave"):
        Grid(**fields).cases()


def test_training_starts_from_the_weights_given_whatever_the_preset(clips, tmp_path):
    words = ["train", "grid", "--preset", "tiny", "--steps", 1, "--data", clips]
    assert command(*words, "--weights", SHIPPED, "--out", tmp_path)[0] == 0
    assert Weights(tmp_path).card("grid").config == Weights().card("grid").config


@pytest.mark.parametrize(
    ("query", "fields", "cause"),
    [
        ("?snr_db=5", {}, "send it in the body"),
        ("?snr=5", {}, "no such query parameter"),
        ("", {"snr_db": ["5", "9"]}, "give it once"),
    ],
)
def test_a_route_refuses_fields_that_it_would_drop(http, cover, query, fields, cause):
    files = {"cover": cover.read_bytes()}
    response = http.post(f"/v1/capacity{query}", data=fields, files=files)
    assert response.status_code == 422 and cause in response.text


def test_a_folder_of_photos_is_no_video(tmp_path):
    sources = samples.COVER, samples.SECRET, samples.ROOM
    photos = [footage(1, source=source)[0] for source in sources]
    album = save_all(tmp_path / "album", [*photos, *(p[::-1] for p in photos)], "IMG_{:04}.jpg")
    frames = save_all(tmp_path / "frames", footage(6))
    with pytest.raises(InputError, match="holds photos"):
        open_video(album)
    assert find_clips(tmp_path) == [*sorted(album.iterdir()), frames]


def test_training_on_davis_takes_its_frames_as_video_and_leaves_its_masks(tmp_path):
    save_all(tmp_path / "DAVIS/JPEGImages/480p/bear", footage(8))
    save_all(tmp_path / "DAVIS/Annotations/480p/bear", np.zeros_like(footage(8)))
    crops = Crops([tmp_path / "DAVIS"], tmp_path / "cache", 32)
    assert [len(np.load(path)) for path in crops.paths] == [8]


def test_importing_the_library_leaves_pillows_guard_alone():
    program = "from PIL import Image; was = Image.MAX_IMAGE_PIXELS; "
    program += "import covertlink.shared.media.reading; print(Image.MAX_IMAGE_PIXELS == was)"
    assert subprocess.check_output([sys.executable, "-P", "-c", program], text=True) == "True\n"


def test_a_payload_that_was_cut_short_is_partial(simulation, cover, tmp_path):
    (payload := tmp_path / "payload").write_bytes(data := np.random.default_rng(0).bytes(300_000))
    bob = simulation.send(cover, payload=payload, trim_secret=True, out=tmp_path / "out").bob
    got = (tmp_path / "out/bob_payload.bin").read_bytes()
    assert bob.status == "partial" and data.startswith(got)
    assert bob.missing_ranges == [(len(got), len(data))]
