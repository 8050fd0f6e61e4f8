from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from covertlink.shared.errors import InputError
from covertlink.shared.link.channel import Channel
from covertlink.shared.link.geometry import Geometry
from covertlink.shared.media import samples
from covertlink.shared.media.reading import open_video
from covertlink.shared.schemes.courier import Consignment
from covertlink.shared.schemes.registry import SCHEMES
from covertlink.shared.schemes.semcovert.networks import CovertNetworks, TemporalAttention
from covertlink.shared.training.semcovert import PRESETS
from support import footage, header_for, psnr_db, write_clip

SECRET = open_video(samples.SECRET)
SEMCOVERT = SCHEMES["semcovert"]


def through(weights, cover, cargo, snr_db):
    sent = SEMCOVERT.sender(weights).send(header_for("semcovert"), cover, cargo)
    channel = Channel(snr_db, 0)
    assert sent.power == pytest.approx(1, rel=1e-3)
    return channel.carry(sent)


def test_temporal_attention_is_multi_head_attention():
    ours, reference = TemporalAttention(32), torch.nn.MultiheadAttention(32, 8)
    reference.in_proj_weight, reference.in_proj_bias = ours.qkv.weight, ours.qkv.bias
    reference.out_proj = ours.project
    features = torch.randn(2, 1, 3, 4, 32, generator=torch.Generator().manual_seed(0))
    normed = ours.norm(features).flatten(1, 3)
    expected = features + reference(normed, normed, normed)[0].view_as(features)
    assert torch.allclose(ours(features), expected, atol=1e-5)


def test_the_paper_preset_has_the_papers_size():
    hider = CovertNetworks(PRESETS["paper"].model).hider
    shapes = [tuple(m.weight.shape) for m in hider.modules() if isinstance(m, torch.nn.Conv2d)]
    assert shapes == [(96, 96, k, k) for k in (3, 5, 7)] * 4


def test_quality_falls_smoothly_with_snr(simulation, cover, secret):
    runs = [
        simulation.send(cover, secret=secret, scheme="semcovert", snr_db=snr_db, seed=0).metrics
        for snr_db in range(0, 30, 5)
    ]
    for name in ("cover_psnr_db", "secret_psnr_db"):
        steps = np.diff([getattr(run, name) for run in runs])
        assert (steps > 0).all() and (steps < 6).all()


@pytest.mark.parametrize("snr_db", [15, 60])
@pytest.mark.parametrize("hidden", [None, 0, 128, 255, "video"])
@pytest.mark.parametrize("shown", [0, 128, 255, "video"])
def test_bob_is_right_about_flat_pictures_too(simulation, shown, hidden, snr_db):
    def chunk(kind):
        return footage(5) if kind == "video" else np.full_like(footage(5), kind)

    cargo = [] if hidden is None else [chunk(hidden)]
    received = through(simulation.weights, chunk(shown), cargo, snr_db)
    assert len(SEMCOVERT.covert_receiver(simulation.weights).extract(received)) == len(cargo)


def test_willies_picture_does_not_depend_on_the_secret(simulation):
    secrets = [footage(5, source=samples.SECRET), 255 - footage(5, source=samples.SECRET)]
    public = SEMCOVERT.public_receiver(simulation.weights)
    seen = [public.decode(through(simulation.weights, footage(5), [s], 25)) for s in secrets]
    change = seen[0].astype(float) - seen[1]
    difference = secrets[0].astype(float) - secrets[1]
    assert abs((change * difference).sum() / np.square(difference).sum()) < 0.005
    assert psnr_db(*seen) > 32


@given(st.integers(1, 400), st.integers(1, 400), st.integers(1, 100))
def test_a_refusal_names_the_shortest_cover_that_works(cover_frames, secret_frames, percent):
    secret = replace(SECRET, width=8, height=8, duration_s=secret_frames / 25)

    def refusal(frames):
        cover = Geometry(8, 8, frames, Fraction(25))
        try:
            SEMCOVERT.courier(Consignment(cover, secret, capacity_ratio=percent / 100))
        except InputError as error:
            return int(str(error).split("at least ")[1].split()[0])

    if needed := refusal(cover_frames):
        assert needed > cover_frames
        assert (refusal(needed - 1), refusal(needed)) == (needed, None)
    else:
        assert -(-secret_frames // 5) * 100 <= percent * -(-cover_frames // 5)


def test_the_schedule_is_random_and_follows_the_seed(simulation, cover, secret):
    def schedule(seed):
        return tuple(
            simulation.send(cover, secret=secret, scheme="semcovert", seed=seed).hidden_chunks
        )

    assert schedule(1) == schedule(1)
    assert len({schedule(seed) for seed in range(4)}) > 1


def test_a_secret_is_letterboxed_resampled_and_trimmed_back(simulation, cover, tmp_path):
    tall = write_clip(tmp_path / "tall.mkv", footage(14, (120, 240), samples.SECRET), fps=50)
    result = simulation.send(
        cover, secret=tall, scheme="semcovert", record=True, out=tmp_path / "out"
    )
    assert np.load(tmp_path / "out/bob_secret.npy").shape == (7, 120, 60, 3)
    assert len(result.hidden_chunks) == 2 and result.metrics.secret_psnr_db > 24
