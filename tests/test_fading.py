import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from covertlink.shared.link.channel import Channel
from covertlink.shared.link.equalizer import zero_forced
from covertlink.shared.link.pam import CodedPam
from support import VIDEO_SCHEMES, array_of


@pytest.mark.parametrize(("name", "k"), [("rayleigh", 0), ("rician", 4)])
def test_gains_follow_theory_and_hold_for_a_block(name, k):
    _, gains = Channel(10, 0, name)(np.zeros(128 * 5000, np.float32))
    blocks = gains.reshape(-1, 64)
    assert (blocks == blocks[:, :1]).all()
    amplitude = stats.rice(np.sqrt(2 * k), scale=np.sqrt(0.5 / (k + 1)))
    assert stats.kstest(np.abs(blocks[:, 0]), amplitude.cdf).pvalue > 1e-3
    assert np.mean(np.abs(gains) ** 2) == pytest.approx(1, rel=0.05)


@pytest.mark.parametrize("snr_db", [0, 10])
def test_qpsk_over_rayleigh_has_the_textbook_error_rate(snr_db):
    signal = np.random.default_rng(0).choice(np.float32([-1, 1]), 128 * 20_000)
    channel = Channel(snr_db, 1, "rayleigh")
    noisy, gains = channel(signal)
    forced, variance = zero_forced(noisy, channel.noise_variance, gains)
    per_bit = 0.5 / channel.noise_variance
    theory = (1 - np.sqrt(per_bit / (1 + per_bit))) / 2
    assert np.mean(forced * signal < 0) == pytest.approx(theory, rel=0.05)
    assert np.mean((forced - signal) ** 2 / variance) == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize("scheme", VIDEO_SCHEMES)
@pytest.mark.parametrize("channel", ["rayleigh", "rician"])
def test_the_services_fade_each_receiver_apart(client, http, cover, secret, scheme, channel):
    view = client.send(cover, secret=secret, scheme=scheme, channel=channel, record=True, seed=1)
    sent, heard = (
        array_of(http, view, f"{who}_signal").view(np.complex64) for who in ("alice", "bob")
    )
    bobs, willies = (array_of(http, view, f"{who}_gains") for who in ("bob", "willie"))
    assert np.var(heard - bobs * sent) / 2 == pytest.approx(10**-2.5, rel=0.05)
    assert not np.allclose(bobs, willies)
    assert (
        view.bob.status == "complete"
        and min(view.metrics.cover_psnr_db, view.metrics.secret_psnr_db) > 25
    )
    assert f"not {channel}" in view.willie.objection
    assert view.settings.design_snr_db in (None, {"rayleigh": 20, "rician": 23}[channel])


@given(
    st.binary(min_size=1, max_size=1500), st.sampled_from([1, 2, 4, 5]), st.sampled_from([35, -5])
)
def test_coded_pam_gives_the_data_or_nothing(data, bits, snr_db):
    link, channel = CodedPam.carrying(len(data), bits), Channel(snr_db, 0)
    signal = link.modulate(data)
    back = link.demodulate(*zero_forced(channel(signal)[0], channel.noise_variance, None))
    assert len(signal) == link.symbols and back[: len(data)] == (data if snr_db > 0 else b"")
