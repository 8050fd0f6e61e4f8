import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from covertlink.shared.experiments.settings import Settings
from covertlink.shared.link.channel import Channel
from covertlink.shared.schemes.keys import Key
from covertlink.shared.schemes.registry import SCHEMES
from covertlink.shared.weights.store import Weights
from support import covertlink, footage, header_for, psnr_db

WEIGHTS = Weights()


def through(frames, snr_db, codec="adaptive"):
    header = header_for("keyed", frames.shape[2:0:-1], codec=codec)
    sent = SCHEMES["keyed"].sender(WEIGHTS, Key.throwaway(0)).send(header, frames, [])
    assert len(sent.signal) == header.geometry.symbols and sent.power == pytest.approx(1, rel=1e-3)
    return SCHEMES["keyed"].public_receiver(WEIGHTS).decode(Channel(snr_db, 0).carry(sent))


def test_it_beats_grid_and_degrades_when_its_plan_is_lost():
    frames = footage(5, (320, 240))
    assert psnr_db(through(frames, 25), frames) > psnr_db(through(frames, 25, "grid"), frames) + 1
    assert 18 < psnr_db(through(frames, 5), frames) < 26


@given(
    st.integers(1, 12),
    st.integers(1, 12),
    st.sampled_from(["noise", 0, 128, 255]),
    st.floats(-20, 60),
)
def test_any_chunk_keeps_to_the_budget_at_any_snr(columns, rows, content, snr_db):
    shape = 5, 8 * rows, 8 * columns, 3
    noise = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    frames = noise if content == "noise" else np.full(shape, content, np.uint8)
    shown = through(frames, snr_db)
    assert shown.shape == shape
    assert content == "noise" or snr_db < 25 or psnr_db(shown, frames) > 28


def test_keyed_picks_its_codec_by_the_design_snr():
    fields = (
        {"snr_db": 14},
        {"snr_db": 15},
        {"design_snr_db": 10},
        {"snr_db": 18, "channel": "rayleigh"},
    )
    assert [Settings(**each).codec for each in fields] == ["grid", "adaptive", "grid", "grid"]


def test_it_trains(clips, tmp_path):
    words = ["train", "adaptive", "--preset", "tiny", "--data", clips, "--val", clips]
    done = covertlink(*words, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert Weights(tmp_path).card("adaptive").scores["public_psnr_db_at_25_db"] > 22
