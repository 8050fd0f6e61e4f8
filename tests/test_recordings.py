import json
import os

import numpy as np
import pytest
import sigmf

from covertlink.shared.errors import InputError
from covertlink.shared.experiments.recordings import read_sigmf
from covertlink.shared.schemes.keyed.layout import Record
from covertlink.shared.schemes.keys import KeyFile
from covertlink.shared.schemes.registry import SCHEMES
from support import array_of


def test_a_signal_downloads_as_a_real_archive_and_as_a_complex_pair(client, cover, tmp_path):
    view = client.send(cover, record=True, snr_db=20)
    client.save(view, tmp_path)
    signal, scales = (np.load(tmp_path / f"{name}.npy") for name in ("bob_signal", "scales"))
    for suffix, samples in (("sigmf", signal), ("sigmf-meta", signal.view(np.complex64))):
        recording = sigmf.fromfile(str(tmp_path / f"bob_signal.{suffix}"))
        recording.validate()
        assert np.array_equal(recording.read_samples(), samples.ravel())
        assert np.array_equal(recording.read_samples_in_capture(2), samples[2])
        assert recording.get_global_field("covertlink:snr_db") == 20
        assert [each["covertlink:scale"] for each in recording.get_captures()] == scales.tolist()
    about = json.loads((tmp_path / "bob_signal.sigmf-meta").read_bytes())["global"]
    assert about["core:datatype"] == "cf32_le"


@pytest.mark.parametrize(("channel", "suffix"), [("awgn", "sigmf"), ("rician", "sigmf-meta")])
def test_a_keyed_recording_decodes_again(
    stack, client, http, simulation, cover, tmp_path, channel, suffix
):
    (payload := tmp_path / "payload").write_bytes(os.urandom(500))
    view = client.send(cover, payload=payload, record=True, channel=channel, snr_db=30)
    client.save(view, tmp_path)
    path, gains = tmp_path / f"bob_signal.{suffix}", None
    if channel != "awgn":
        with pytest.raises(InputError, match="gains"):
            next(read_sigmf(path))
        gains = array_of(http, view, "bob_gains")
    chunks, scheme = [*read_sigmf(path, gains)], SCHEMES["keyed"]
    bob = scheme.covert_receiver(
        simulation.weights, KeyFile(stack.data_dir / "keys/link.key").read()
    )
    records = [Record.unpacked(plain) for chunk in chunks for plain in bob.extract(chunk)]
    assert b"".join(record.data for record in records) == payload.read_bytes()
    picture = scheme.public_receiver(simulation.weights).decode(chunks[0])
    assert np.abs(picture - array_of(http, view, "bob_cover")[:5].astype(int)).max() <= 1


def test_a_recording_without_headers_still_downloads(stack, client, cover, tmp_path):
    view = client.send(cover, record=True)
    [headers] = (stack.data_dir / "gateway/jobs" / view.id).rglob("headers.jsonl")
    headers.unlink()
    path = client.download(view.id, "bob_signal", tmp_path / "a.sigmf", "sigmf")
    assert len(sigmf.fromfile(str(path)).get_captures()) == view.metrics.chunks
    with pytest.raises(InputError, match="no headers"):
        next(read_sigmf(path))
