import zlib

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from covertlink.shared.codecs.adaptive import framing, side
from covertlink.shared.codecs.adaptive.bank import Plan
from covertlink.shared.codecs.adaptive.model import BASE, AdaptiveModel
from covertlink.shared.codecs.adaptive.steadying import camera_shifts, no_shifts, rolled
from covertlink.shared.codecs.grid import to_components, to_frames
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


@given(st.integers(-9, 9), st.integers(-9, 9))
def test_a_pan_is_found_and_undone_exactly(down, across):
    scene = np.random.default_rng(0).integers(256, size=(160, 160, 3), dtype=np.uint8)
    frames = np.stack([scene[40 + down * t :, 40 + across * t :][:64, :80] for t in range(5)])
    shifts = camera_shifts(frames)
    assert np.array_equal(shifts, np.outer(range(-2, 3), (down, across)) % (64, 80))
    assert np.array_equal(rolled(rolled(frames, shifts), -shifts), frames)


def test_steadying_pays_on_a_pan(monkeypatch):
    still = footage(1, (320, 240))[0]
    frames = np.stack([still[3 * t :, 7 * t :][:192, :256] for t in range(5)])
    steadied = psnr_db(through(frames, 25), frames)
    monkeypatch.setattr(framing, "camera_shifts", lambda _: no_shifts())
    assert steadied > psnr_db(through(frames, 25), frames) + 1


@given(st.integers(60, 2500), st.integers(1, 16), st.integers(0, 99))
def test_any_side_information_comes_back_whole(blocks, levels, seed):
    rng = np.random.default_rng(seed)
    level = torch.from_numpy(rng.integers(levels, size=(1, blocks)))
    basis = torch.from_numpy(rng.integers(64, size=(1, blocks))) * (level > 0)
    shifts = rng.integers(8192, size=(5, 2), dtype=np.int16)
    sent = side.Side(Plan(basis, level, torch.tensor([seed])), shifts)
    coded = side.modulate(sent, 29 * blocks)
    signal = np.pad(coded, (0, 29 * blocks - len(coded))) + rng.normal(0, 0.05, 29 * blocks)
    found, taken = side.demodulate(signal, np.full_like(signal, 0.05**2), blocks)
    assert taken == len(coded) and np.array_equal(found.shifts, shifts)
    assert all(map(torch.equal, found.plan, sent.plan))


@pytest.mark.parametrize("data", [b"\xff", b"\x03\x00", zlib.compress(bytes(99_999), wbits=-15)])
def test_side_information_that_is_no_plan_counts_as_lost(data, monkeypatch):
    """What is left is the base layer, so the picture is as good as those components alone."""
    monkeypatch.setattr(side, "_deflated", lambda _: data)
    frames = footage(1, (320, 240)).repeat(5, 0)
    basis = AdaptiveModel.load(WEIGHTS).basis[:, :BASE]
    base = to_frames(to_components(torch.from_numpy(frames)[None], basis), basis)[0].numpy()
    assert psnr_db(through(frames, 25), frames) > psnr_db(base, frames) - 0.5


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
