"""The quick ways to run a model give what the plain way gives."""

import threading

import numpy as np
import pytest
import torch

from covertlink.services.willie.turns import in_turns
from covertlink.shared.codecs import bands
from covertlink.shared.codecs.grid import BlockCodec, GridCodec
from covertlink.shared.link.channel import Channel
from covertlink.shared.schemes.keys import Key
from covertlink.shared.schemes.registry import SCHEMES
from covertlink.shared.weights import precision
from covertlink.shared.weights.store import Weights
from support import footage, header_for, psnr_db

WEIGHTS, FRAMES = Weights(), footage(5, (128, 96))
LINKS = [("keyed", "grid"), ("keyed", "adaptive"), ("semcovert", "grid")]


def pictures(name, codec):
    """The cover as it is received, and the secret if the scheme hides pictures."""
    scheme, key = SCHEMES[name], Key.throwaway(0)
    cargo = [] if scheme.dithers else [FRAMES[::-1].copy()]
    sent = scheme.sender(WEIGHTS, key).send(header_for(name, (128, 96), codec=codec), FRAMES, cargo)
    received = Channel(25, 0).carry(sent)
    found = scheme.covert_receiver(WEIGHTS, key).extract(received)
    return np.concatenate([scheme.public_receiver(WEIGHTS).decode(received), *found])


def test_folding_layers_into_the_basis_changes_nothing():
    codec, frames = GridCodec.load(WEIGHTS), torch.from_numpy(FRAMES)[None]
    plain, noise = BlockCodec.encode(codec, frames), torch.tensor(0.01)
    torch.testing.assert_close(codec.encode(frames), plain, atol=1e-3, rtol=0)
    gap = codec.decode(plain.mean, noise).float() - BlockCodec.decode(codec, plain.mean, noise)
    assert gap.abs().mean() < 1e-3


@pytest.mark.parametrize("link", LINKS)
def test_bands_leave_no_seams(link, monkeypatch):
    whole = pictures(*link)
    monkeypatch.setattr(bands, "BAND_BLOCKS", 80)
    assert np.abs(pictures(*link).astype(int) - whole).max() <= 1


@pytest.mark.parametrize("link", LINKS)
def test_mixed_precision_costs_the_cover_next_to_nothing(link, monkeypatch):
    """As a GPU runs it, but with the processor's bfloat16."""
    exact = pictures(*link)
    monkeypatch.setattr(precision, "MIXED_DEVICES", {"cpu"})
    monkeypatch.setattr(precision, "_has_bfloat16", lambda _: True)
    mixed = pictures(*link)
    assert mixed.shape == exact.shape and not np.array_equal(mixed, exact)
    assert psnr_db(mixed[:5], FRAMES) > psnr_db(exact[:5], FRAMES) - 0.05


def test_workers_in_turns_run_at_once_keep_the_order_and_pass_faults_on():
    meeting = threading.Barrier(2, timeout=10)

    def halve(number):
        meeting.wait()
        return 12 // number

    assert list(in_turns([halve, halve], [1, 2, 3, 4])) == [12, 6, 4, 3]
    with pytest.raises(ZeroDivisionError):
        list(in_turns([halve, halve], [1, 0]))
