import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from covertlink.shared.errors import InputError
from covertlink.shared.link.channel import Channel
from covertlink.shared.link.dither import Dither
from covertlink.shared.link.power import normalize
from covertlink.shared.rpc.parts import PART_BYTES, join, split
from covertlink.shared.rpc.v1.channel_pb2 import Signal


@given(st.integers(0, 2**32), st.floats(1e-6, 1e6) | st.just(0.0))
def test_any_latent_leaves_at_unit_power_and_can_be_restored(seed, size):
    latent = size * torch.randn(2, 500, generator=torch.Generator().manual_seed(seed))
    signal, scale = normalize(latent)
    assert signal.square().mean(1).tolist() == pytest.approx([1, 1], rel=1e-4)
    assert torch.allclose(signal * scale, latent, rtol=1e-4, atol=0)


@pytest.mark.parametrize("snr_db", [-5, 10, 25])
@pytest.mark.parametrize("level", [0.0, 3.0])
def test_noise_is_white_gaussian_and_absolute(snr_db, level):
    signal = np.full(200_000, level, np.float32)
    noise = Channel(snr_db, 1)(signal)[0] - signal
    assert noise.var() == pytest.approx(10 ** (-snr_db / 10), rel=0.015)
    assert stats.kstest(noise * 10 ** (snr_db / 20), "norm").pvalue > 1e-3
    assert abs(np.corrcoef(noise[1:], noise[:-1])[0, 1]) < 0.01


def test_only_a_seed_repeats_the_noise():
    def noise(seed):
        return Channel(0, seed)(np.zeros(8, np.float32))[0].tolist()

    assert noise(0) == noise(0) != noise(1)
    assert noise(None) != noise(None)


@given(st.floats(-20, 60), st.integers(1, 40_000))
def test_dither_and_cover_share_unit_power(snr_db, blocks):
    dither = Dither(32 * blocks, snr_db)
    share = dither.tail / dither.symbols
    assert share <= min(0.75, 0.025 * 10 ** (snr_db / 10)) + 1e-6
    assert dither.gain**2 + share * dither.step**2 / 12 == pytest.approx(1)


@given(st.lists(st.integers(0, 700_000), max_size=3))
def test_arrays_cross_in_parts_that_grpc_accepts(sizes):
    arrays = [np.arange(size, dtype=np.float32) for size in sizes]
    odd = np.ones((3, 1), np.uint8)
    parts = [*split(Signal(ticket="a"), odd=odd, signal=arrays), *split(Signal(ticket="b"))]
    assert all(len(part.data) <= PART_BYTES for part in parts)
    (first, joined), (second, _) = join(parts)
    assert (first.ticket, second.ticket) == ("a", "b")
    assert all(np.array_equal(*pair) for pair in zip(joined.all("signal"), arrays, strict=True))


def test_missing_parts_are_refused():
    parts = list(split(Signal(), signal=np.zeros(PART_BYTES, np.float32)))
    with pytest.raises(InputError, match="bytes"):
        list(join(parts[:-1]))
