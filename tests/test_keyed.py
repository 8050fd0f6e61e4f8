from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sionna.phy.fec.ldpc import LDPC5GDecoder, LDPC5GEncoder

from covertlink.shared.errors import InputError
from covertlink.shared.link.channel import Channel
from covertlink.shared.link.dither import Dither
from covertlink.shared.link.ldpc import code_for
from covertlink.shared.link.signal import Received
from covertlink.shared.schemes.keyed import modulo
from covertlink.shared.schemes.keyed.assembly import Assembly
from covertlink.shared.schemes.keyed.cipher import ChunkCipher
from covertlink.shared.schemes.keyed.layout import Kind, Layout, Record
from covertlink.shared.schemes.keyed.modem import demodulate, modulate
from covertlink.shared.schemes.keys import Key, KeyFile
from covertlink.shared.schemes.registry import SCHEMES
from support import footage, header_for

KEYED = SCHEMES["keyed"]
KEY = Key.throwaway(0)
seeds = st.integers(0, 2**32)


def cipher_for(rng, key=KEY):
    return ChunkCipher(key, header_for("keyed", salt=rng.bytes(32)))


def records_for(dither, rng):
    layout = Layout(dither)
    return list(rng.integers(256, size=(layout.blocks, layout.record_bytes), dtype=np.uint8))


@given(seeds, st.floats(10, 40), st.sampled_from(["none", "zeros", "random"]), st.floats(0, 5))
def test_the_dither_is_uniform_and_independent_of_cover_and_payload(seed, snr_db, payload, size):
    rng, dither = np.random.default_rng(seed), Dither(38_400, snr_db)
    latent, records = (size * rng.laplace(size=38_400)).astype(np.float32), records_for(dither, rng)
    records = {"none": [], "zeros": [0 * r for r in records], "random": records}[payload]
    cipher, head = cipher_for(rng), dither.symbols - dither.tail
    signal = modulate(latent, records, dither, cipher)
    e = (signal - dither.gain * latent.astype(float)) / dither.step
    assert np.abs(e[:head]).max() < 1e-4
    assert stats.kstest(e[head:], "uniform", (-0.5, 1)).pvalue > 1e-5

    levels = np.round(4 * (signal[head:] / dither.step - cipher.keystream(dither.tail) / 2**32)) % 4
    cover_phase = np.floor(4 * dither.gain * latent[head:] / dither.step) % 4
    for other in (levels, cover_phase, np.floor(4 * np.roll(e[head:], 1)) % 4):
        table = stats.contingency.crosstab(np.floor(8 * e[head:]) % 8, other).count
        assert stats.chi2_contingency(table).pvalue > 1e-5


@given(seeds)
def test_public_and_covert_dither_come_from_one_computation(seed):
    """Hiding s under u gives the very floats that public traffic gives under s + u."""
    rng = np.random.default_rng(seed)
    cover, u = rng.normal(size=1000), rng.integers(2**32, size=1000, dtype=np.uint32)
    s = modulo.gray_levels(rng.integers(2, size=(1000, 2), dtype=np.uint8))
    assert np.array_equal(
        modulo.dither(cover, s, u, 0.56), modulo.dither(cover, 0 * s, s + u, 0.56)
    )


@given(st.lists(st.booleans(), min_size=2, max_size=6))
def test_no_two_sends_or_retries_share_a_keystream(simulation, hides):
    key, header = Key.generate(), header_for("keyed", (64, 64), 25.0, salt=b"chosen by the caller")
    cargo = records_for(Dither.of(header), np.random.default_rng(0))
    sent = [
        KEYED.sender(simulation.weights, key).send(header, footage(5, (64, 64)), cargo * h)
        for h in hides
    ]
    streams = np.array([ChunkCipher(key, s.header).keystream(1000) for s in sent])
    assert {len(s.header.salt) for s in sent} == {32}
    assert len({s.header.salt for s in sent}) == len(sent)
    assert (np.diff(np.sort(streams, 0), axis=0) == 0).sum() <= 1
    assert len({replace(s.header, salt=b"") for s in sent}) == 1


def test_a_thousand_payloads_arrive_exactly_at_the_design_snr():
    rng = np.random.default_rng(0)
    for index in range(1000):
        snr_db = (5.0, 10.0, 25.0, 40.0)[index % 4]
        dither = Dither((38_400, 9_600)[snr_db > 20], snr_db)
        layout, cipher, channel = Layout(dither), cipher_for(rng), Channel(snr_db, index)
        data = rng.bytes(rng.integers(layout.data_bytes + 1))
        record = Record(Kind.FILE, 0, len(data), data)
        latent = rng.laplace(0, 0.7, dither.symbols).astype(np.float32)
        signal, _ = channel(modulate(latent, [record.packed(layout)], dither, cipher))
        found = demodulate(signal, np.full_like(signal, channel.noise_variance), dither, cipher)
        assert [Record.unpacked(plain) for plain in found] == [record]


@given(seeds, st.floats(0, 8))
def test_a_worse_channel_loses_records_but_never_changes_one(seed, shortfall_db):
    rng, dither = np.random.default_rng(seed), Dither(25_600, 25)
    records, cipher = records_for(dither, rng), cipher_for(rng)
    channel = Channel(25 - shortfall_db, seed)
    signal, _ = channel(modulate(np.zeros(dither.symbols, np.float32), records, dither, cipher))
    found = demodulate(signal, np.full_like(signal, channel.noise_variance), dither, cipher)
    assert {r.tobytes() for r in found} <= {r.tobytes() for r in records}
    assert not (found and shortfall_db > 3)


def test_the_wrong_key_or_another_transmissions_record_gives_nothing(simulation):
    header = header_for("keyed", design_snr_db=25.0)
    cargo = records_for(Dither.of(header), np.random.default_rng(0))
    sent = KEYED.sender(simulation.weights, KEY).send(header, footage(5), cargo)

    def found(key, header):
        return KEYED.covert_receiver(None, key).extract(Received(header, sent.signal, 1e-9))

    assert len(found(KEY, sent.header)) == len(cargo)
    assert found(Key.generate(), sent.header) == []
    assert found(KEY, replace(sent.header, transmission_id="other")) == []


@pytest.mark.parametrize("bits", [40, 192, 200, 296, 560, 568, 648, 3824, 3832, 8448])
def test_the_encoder_gives_sionnas_codewords_for_either_graph_at_any_rate(bits):
    messages = np.random.default_rng(bits).integers(2, size=(2, bits), dtype=np.uint8)
    for coded in (bits * 9 // 8, 2 * bits, 3 * bits):
        reference = LDPC5GEncoder(bits, coded, device="cpu")(torch.from_numpy(messages).float())
        assert np.array_equal(code_for(bits, coded).encode(messages), reference)


@pytest.mark.parametrize(("bits", "sigmas"), [(296, 8.6), (1000, 8.7), (4000, 8.8)])
def test_the_decoder_is_as_good_as_sionnas_on_the_waterfall(bits, sigmas):
    rng, code, blocks = np.random.default_rng(bits), code_for(bits, 2 * bits), 24_000 // bits + 12
    messages = rng.integers(2, size=(blocks, bits), dtype=np.uint8)
    s = modulo.gray_levels(code.encode(messages).reshape(blocks, -1, 2))
    noisy = (s / 2**32 + rng.normal(0, 1 / sigmas, s.shape)).astype(np.float32)
    ratios = modulo.bit_likelihoods(noisy, 0 * s, 1.0, sigmas**-2).reshape(blocks, -1)
    encoder = LDPC5GEncoder(bits, 2 * bits, device="cpu")
    reference = LDPC5GDecoder(encoder, num_iter=30, device="cpu")(-torch.from_numpy(ratios))
    ours, theirs = (
        (found == messages).all(1) for found in (code.decode(ratios), reference.numpy())
    )
    assert 0 < theirs.sum() < blocks
    assert (theirs & ~ours).sum() <= 1 and ours.sum() >= theirs.sum()


@given(st.binary(max_size=60), st.integers(1, 9), st.sets(st.integers(0, 60)))
def test_an_assembly_knows_exactly_what_it_lacks(data, size, lost):
    assembly, arrived = Assembly(), set()
    for offset in range(0, len(data), size):
        if offset == 0 or offset // size not in lost:
            assembly.add(Record(Kind.FILE, offset, len(data), data[offset : offset + size]))
            arrived |= set(range(offset, offset + size))
    with assembly.file:
        assert {i for gap in assembly.missing for i in range(*gap)} == set(
            range(len(data))
        ) - arrived
        assert all(b"".join(assembly.read(a, b)) == data[a:b] for a, b in assembly.ranges)


def test_the_key_file_is_private_kept_and_replaceable(tmp_path):
    keys = KeyFile(tmp_path / "keys/link.key")
    keys.create_if_missing()
    first = keys.read()
    keys.create_if_missing()
    assert keys.pinned(first.id).material == first.material
    assert repr(first) == f"Key(id='{first.id}')"
    keys.replace()
    assert [path.stat().st_mode & 0o777 for path in keys.path.parent.iterdir()] == [0o600]
    with pytest.raises(InputError, match="unknown"):
        keys.pinned(first.id)


def test_a_damaged_key_file_is_not_quoted(tmp_path):
    (tmp_path / "k").write_text('{"format_version": 1, "id": "a", "key": "c0ffee"}')
    with pytest.raises(InputError, match="not a key file") as error:
        KeyFile(tmp_path / "k").read()
    assert "c0ffee" not in str(error.value) and error.value.__suppress_context__
