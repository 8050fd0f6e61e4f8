"""Bob's and Willie's false alarms, at sizes, lengths and SNRs that their training did not have."""

from itertools import product

import numpy as np
import pytest

from covertlink.shared.errors import InputError
from covertlink.shared.link.channel import Channel
from covertlink.shared.media import samples
from covertlink.shared.media.chunking import padded
from covertlink.shared.schemes.registry import SCHEMES
from support import footage, header_for, write_clip

SEMCOVERT = SCHEMES["semcovert"]
SOURCES = samples.COVER, samples.SECRET, samples.ROOM


def extractions(weights, size, source, hides, links):
    """Whether Bob finds a secret in one chunk, on each link."""
    header = header_for("semcovert", size)
    cover, secret = (
        padded(footage(5, size, clip), header.geometry.padded_shape)
        for clip in (source, SOURCES[SOURCES.index(source) - 1])
    )
    sent = SEMCOVERT.sender(weights).send(header, cover, [secret] * hides)
    bob = SEMCOVERT.covert_receiver(weights)
    return [bool(bob.extract(Channel(*link).carry(sent))) for link in links]


def test_bob_finds_no_secret_in_a_thousand_public_chunks(simulation):
    sizes = [(1, 1), (8, 8), (16, 16), (32, 32), (48, 48), (200, 50), (96, 64), (160, 120)]
    links = [*product([-20, -15, -10, 0, 10, 25, 60], [1, 2], ["awgn", "rayleigh", "rician"])]
    links = [(snr_db, 100 * seed + index, name) for index, (snr_db, seed, name) in enumerate(links)]
    found = [
        extractions(simulation.weights, size, source, False, links)
        for size, source in product(sizes, SOURCES)
    ]
    assert np.size(found) > 1000 and not np.any(found)


@pytest.mark.parametrize("source", SOURCES)
def test_bob_finds_secrets_from_0_db(simulation, source):
    links = [*product([0, 5, 25, 60], [1, 2])]
    assert all(extractions(simulation.weights, (320, 240), source, True, links))


def test_a_cover_too_small_for_bobs_rule_takes_no_secret(simulation, tmp_path):
    tiny = write_clip(tmp_path / "a.mkv", footage(5, (32, 32)))
    with pytest.raises(InputError, match="at least 48 pixels"):
        simulation.send(tiny, secret=tiny, scheme="semcovert")


@pytest.mark.parametrize("scheme", SCHEMES.built_in)
@pytest.mark.parametrize(("size", "cause"), [((16, 16), "not 16×16"), ((320, 24), "as narrow")])
def test_willie_says_invalid_beyond_his_sizes(simulation, tmp_path, scheme, size, cause):
    clip = write_clip(tmp_path / "a.mkv", footage(2, size))
    opinion = simulation.send(clip, scheme=scheme, seed=0).willie
    assert opinion.verdict == "invalid" and cause in opinion.objection


def test_the_bundled_room_is_public_under_dualpath(simulation):
    assert simulation.send(samples.ROOM, scheme="dualpath", seed=0).willie.verdict == "public"


@pytest.mark.parametrize("scheme", ["semcovert", "keyed"])
def test_a_long_still_scene_is_public(simulation, tmp_path, scheme):
    """Its 200 chunks are all alike, which is the worst case for pooling."""
    clip = write_clip(tmp_path / "a.mkv", np.repeat(footage(1, (64, 48), samples.ROOM), 1000, 0))
    assert simulation.send(clip, scheme=scheme, seed=0).willie.verdict == "public"
