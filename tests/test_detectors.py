from dataclasses import replace

import numpy as np
import pytest

from covertlink.shared.detectors import classical
from covertlink.shared.detectors.cards import TrainingBrief
from covertlink.shared.detectors.fitting import Fitter
from covertlink.shared.detectors.labels import Label
from covertlink.shared.detectors.registry import BUILT_IN_KINDS as KINDS
from covertlink.shared.detectors.registry import DETECTORS
from covertlink.shared.detectors.trained import DetectorShelf, Watch
from covertlink.shared.link.channel import Channel
from covertlink.shared.link.dither import Dither
from covertlink.shared.link.signal import Received
from covertlink.shared.media import samples
from covertlink.shared.media.chunking import padded
from covertlink.shared.media.datasets import sources_of
from covertlink.shared.metrics.detection import auc
from covertlink.shared.schemes.keyed import modulo
from covertlink.shared.schemes.keyed.cipher import ChunkCipher
from covertlink.shared.schemes.keyed.layout import Layout
from covertlink.shared.schemes.keyed.modem import modulate
from covertlink.shared.schemes.keys import Key
from covertlink.shared.schemes.registry import SCHEMES
from covertlink.shared.training.footage import split_footage
from support import footage, header_for

HEADER = header_for("keyed", (128, 96), 25.0)


def keyed_traffic(snr_db, chunks=600, share=1.0, louder=1.0):
    """The keyed modem on made-up latents, in transmissions of five chunks."""
    rng, channel, key = np.random.default_rng(0), Channel(snr_db, 0), Key.throwaway(0)
    for index in range(chunks):
        header = header_for("keyed", (128, 96), 25.0, salt=rng.bytes(32), scale=1.0)
        dither, transmission = Dither.of(header), index // 5
        covert = transmission % 2 == 1
        hidden = covert and index % 5 < 5 * share
        records = [rng.integers(256, size=Layout(dither).record_bytes, dtype=np.uint8)] * hidden
        spread = np.repeat(3.9 / np.arange(1, 33), dither.symbols // 32) * (louder if hidden else 1)
        latent = rng.normal(0, spread).astype(np.float32)
        signal = channel(modulate(latent, records, dither, ChunkCipher(key, header)))[0]
        split = ("train", "calibration", "test")[3 * index // chunks]
        label = Label(hidden, covert, transmission, transmission // 2, split)
        yield Received(header, signal, channel.noise_variance), label


def trained(kind, traffic, **brief):
    return Fitter(traffic, TrainingBrief(name="test", scheme="keyed", **brief)).train(kind)


@pytest.mark.parametrize("snr_db", [25, 200])
@pytest.mark.parametrize("kind", ["moments", "lowbits"])
def test_keyed_traffic_is_at_chance(kind, snr_db):
    card = trained(kind, keyed_traffic(snr_db, 1500)).card
    assert card.valid and card.test.auc == pytest.approx(0.5, abs=0.08)
    assert card.test.false_alarm_rate < 0.12


@pytest.mark.parametrize("kind", ["moments", pytest.param("ensemble", marks=pytest.mark.slow)])
def test_without_the_keystream_willie_catches_it(kind, monkeypatch):
    monkeypatch.setattr(ChunkCipher, "keystream", lambda self, count: np.zeros(count, np.uint32))
    fitter = Fitter(keyed_traffic(25), TrainingBrief(name="test", scheme="keyed"))
    hidden = [label.hidden for _, label in fitter.examples["test"]]
    assert auc(fitter.test_scores(fitter.train(kind)), hidden) > 0.99


def test_a_noiseless_willie_sees_dither_that_is_rounded_another_way(monkeypatch):
    honest = modulo.dither

    def careless(cover, s, u, step):
        e = honest(cover, s, u, step)
        return np.round((cover + e) * 2**22) / 2**22 - cover if s.any() else e

    monkeypatch.setattr(modulo, "dither", careless)
    assert trained("lowbits", keyed_traffic(200)).card.test.auc > 0.99


def test_a_detector_that_learns_nothing_is_invalid_and_shows_no_figure(monkeypatch):
    class Blind(classical.Energy):
        def statistics(self, chunk):
            return chunk.signal[:2]

    monkeypatch.setitem(DETECTORS._parts, "energy", Blind)
    card = trained("energy", keyed_traffic(25, louder=1.2)).card
    assert not card.valid and card.test is None and card.pooled == []
    assert "planted louder" in card.objection(HEADER, 25, "", "awgn")


def test_a_detector_objects_to_other_weights_and_other_snrs():
    card = trained("energy", keyed_traffic(25), models="abc").card
    assert card.objection(HEADER, 25, "abc", "awgn") is None
    assert "other weights" in card.objection(HEADER, 25, "xyz", "awgn")
    assert "25 dB" in card.objection(HEADER, 5, "abc", "awgn")


def test_one_label_for_a_transmission_hides_the_chunk_labels_from_training():
    def weight(knowledge, traffic):
        return (
            trained("energy", traffic, knowledge=knowledge).model.members["energy"].weight.tolist()
        )

    traffic = list(keyed_traffic(25, share=0.2, louder=1.2))
    scrambled = [(chunk, replace(label, hidden=label.covert)) for chunk, label in traffic]
    assert weight("transmission", traffic) == weight("transmission", scrambled)
    assert weight("informed", traffic) != weight("informed", scrambled)


@pytest.mark.parametrize("name", KINDS)
def test_every_detector_reads_any_frame_size_and_judges_only_those_it_knows(name):
    detector = DetectorShelf().get("semcovert", name)
    for size, known in (((1, 1), False), ((9, 200), False), ((854, 480), True)):
        header = header_for("semcovert", size)
        signals = np.random.default_rng(0).normal(size=(2, header.geometry.symbols))
        scores = [Watch(detector).see(Received(header, s, 0.01))[0] for s in np.float32(signals)]
        assert np.isfinite(scores).all() and (scores[0] != scores[1] or not known)
        assert (detector.card.objection(header, 20, detector.card.models, "awgn") is None) == known


@pytest.mark.parametrize("size", [(64, 48), (200, 90), (854, 480)])
def test_the_default_detector_tells_semcovert_apart_at_each_size(simulation, size):
    header, sender = header_for("semcovert", size), SCHEMES["semcovert"].sender(simulation.weights)
    cover, secret = (
        padded(footage(5, size, source), header.geometry.padded_shape)
        for source in (samples.COVER, samples.SECRET)
    )
    detector = simulation.shelf.get("semcovert", "ensemble")
    public, covert = (
        Watch(detector).see(Channel(25, 0).carry(sender.send(header, cover, cargo)))[0]
        for cargo in ([], [secret])
    )
    assert public < 0 < covert


def test_splits_never_share_a_source_video(tmp_path):
    clips = []
    for group in range(12):
        for cut in range(3):
            (path := tmp_path / f"v_Run_g{group:02}_c{cut:02}.avi").write_text(f"{group} {cut}")
            clips.append((path, path.name))
    clips.append((clips[0][0], "a copy.avi"))
    assert len(set(sources_of(clips))) == 12
    splits, demonstration = split_footage(clips, 0)
    groups = [{f.path.name[:9] for f in footage} for footage in splits.values()]
    assert not demonstration and all(groups) and sum(map(len, groups)) == 12
    assert split_footage(clips[:9], 0)[1]
