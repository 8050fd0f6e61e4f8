import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from covertlink.shared.errors import InputError
from covertlink.shared.media import samples
from covertlink.shared.media.reading import open_video
from covertlink.shared.schemes.keys import KeyFile
from support import VIDEO_SCHEMES, array_of, footage, frames_of, psnr_db, until, write_clip


def test_health_and_openapi(http):
    services = http.get("/healthz").json()["services"]
    assert set(services) == {"alice", "channel", "bob", "willie"}
    assert all(service["device"] in ("cpu", "cuda") for service in services.values())
    schemas = http.get("/openapi.json").json()["components"]["schemas"]
    assert {"cover", "secret", "snr_db"} <= set(schemas["TransmissionForm"]["properties"])


@pytest.mark.parametrize(
    ("scheme", "codec", "willie_snr_db"),
    [("semcovert", "grid", 10), ("keyed", "grid", 10), ("keyed", "adaptive", 15)],
)
def test_a_secret_crosses_and_the_signals_obey_theory(
    client, http, cover, secret, scheme, codec, willie_snr_db
):
    """`adaptive` is for 15 dB and up. Below 13 dB it gives a coarse picture."""
    fields = {"scheme": scheme, "codec": codec, "willie_snr_db": willie_snr_db}
    view = client.send(cover, secret=secret, record=True, **fields)
    assert view.bob.status == "complete" and view.bob.found_chunks == view.hidden_chunks != []
    assert len(view.willie.scores) == 6

    for name, truth, reported, least in (
        ("bob_cover", cover, view.metrics.cover_psnr_db, 24),
        ("willie_cover", cover, view.metrics.willie_cover_psnr_db, 23),
        ("bob_secret", secret, view.metrics.secret_psnr_db, 29),
    ):
        assert psnr_db(array_of(http, view, name), frames_of(truth)) == pytest.approx(reported)
        assert reported > least

    sent, bobs, willies = (
        array_of(http, view, f"{who}_signal") for who in ("alice", "bob", "willie")
    )
    assert sent.shape == (6, 32 * 15 * 20) and sent.dtype == np.float32
    assert np.mean(sent**2, axis=1) == pytest.approx(1, rel=0.01)
    assert np.var(bobs - sent) == pytest.approx(10**-2.5, rel=0.03)
    assert np.var(willies - sent) == pytest.approx(10 ** (-willie_snr_db / 10), rel=0.03)
    assert abs(np.corrcoef((bobs - sent).ravel(), (willies - sent).ravel())[0, 1]) < 0.025


@pytest.mark.parametrize("scheme", VIDEO_SCHEMES)
def test_without_a_secret_bob_reports_none(client, http, cover, scheme):
    view = client.send(cover, scheme=scheme, snr_db=15)
    assert (view.bob.status, view.hidden_chunks, view.metrics.secret_psnr_db) == ("none", [], None)
    assert http.get(f"/v1/transmissions/{view.id}/outputs/bob_secret").status_code == 404
    exact = http.get(f"/v1/transmissions/{view.id}/outputs/bob_cover?format=npy")
    assert exact.status_code == 404 and "record=true" in exact.text


def test_the_services_and_the_simulation_agree(client, simulation, cover, secret):
    settings = {"secret": secret, "scheme": "semcovert", "snr_db": 12, "seed": 7}
    remote, local = client.send(cover, **settings), simulation.send(cover, **settings)
    assert remote.hidden_chunks == local.hidden_chunks
    assert remote.metrics.model_dump() == pytest.approx(local.metrics.model_dump(), abs=1e-2)
    assert remote.willie.scores == pytest.approx(local.willie.scores, abs=1e-2)


@pytest.mark.parametrize(
    ("size", "count"), [pytest.param((1920, 1080), 6, marks=pytest.mark.slow), ((161, 97), 7)]
)
@pytest.mark.parametrize("scheme", VIDEO_SCHEMES)
def test_any_size_comes_back_as_it_went(client, tmp_path, secret, scheme, size, count):
    clip = write_clip(tmp_path / "a.mkv", footage(count, size), fps=12)
    view = client.send(clip, secret=secret, scheme=scheme)
    video = open_video(client.download(view.id, "bob_cover", tmp_path / "b.mp4"))
    assert (video.width, video.height, video.count(), video.fps) == (*size, count, 12)
    assert view.bob.status == "complete" and view.metrics.cover_psnr_db > 23


@pytest.mark.parametrize("scheme", VIDEO_SCHEMES)
def test_a_one_pixel_image_is_a_cover(client, tmp_path, scheme):
    Image.new("RGB", (1, 1), "teal").save(tmp_path / "a.png")
    assert client.send(tmp_path / "a.png", scheme=scheme).metrics.frames == 1


def test_a_keyed_secret_keeps_its_own_size_length_and_rate(client, cover, tmp_path):
    clip = write_clip(tmp_path / "a.mkv", footage(33, (75, 101), samples.SECRET), fps=10)
    view = client.send(cover, secret=clip)
    video = open_video(client.download(view.id, "bob_secret", tmp_path / "b.mp4"))
    assert view.settings.scheme == "keyed"
    assert (video.width, video.height, video.count(), video.fps) == (75, 101, 33, 10)


def test_the_stated_capacity_is_exact(client, cover, tmp_path):
    room = client.capacity(cover, snr_db=12, capacity_ratio=0.5)
    data, file = np.random.default_rng(0).bytes(room.bytes + 1), tmp_path / "payload"
    for size in (0, 1, room.bytes):
        file.write_bytes(data[:size])
        view = client.send(cover, payload=file, snr_db=12, capacity_ratio=0.5)
        assert client.download(view.id, "bob_payload", tmp_path / "got").read_bytes() == data[:size]
    assert len(view.hidden_chunks) == room.usable_chunks == 3

    file.write_bytes(data)
    with pytest.raises(InputError, match="at least 36 frames"):
        client.submit(cover, payload=file, snr_db=12, capacity_ratio=0.5)
    view = client.send(cover, payload=file, snr_db=12, capacity_ratio=0.5, trim_secret=True)
    assert view.bob.trimmed
    assert client.download(view.id, "bob_payload", tmp_path / "got").read_bytes() == data[:-1]


@pytest.mark.parametrize("scheme", VIDEO_SCHEMES)
def test_a_long_secret_is_refused_or_trimmed(client, cover, scheme):
    fields = {"secret": samples.COVER, "scheme": scheme, "capacity_ratio": 0.5}
    with pytest.raises(InputError, match=r"at least \d+ frames.*trim_secret"):
        client.submit(cover, **fields)
    view = client.send(cover, trim_secret=True, **fields)
    assert view.bob.trimmed and view.bob.status == "partial" and len(view.hidden_chunks) == 3


def test_below_the_design_snr_bob_says_what_was_lost(client, http, tmp_path):
    data = np.random.default_rng(0).bytes(40_000)
    (file := tmp_path / "payload").write_bytes(data)
    with pytest.raises(ValueError, match="codec=grid"):
        client.submit(samples.COVER, payload=file)
    view = client.send(
        samples.COVER, payload=file, codec="grid", design_snr_db=25, snr_db=23.7, seed=0
    )
    assert view.bob.status == "partial" and "bob_payload" not in view.outputs
    parts = http.get(f"/v1/transmissions/{view.id}/outputs/bob_payload_parts").content
    ranges = list(view.bob.missing_ranges)
    with zipfile.ZipFile(io.BytesIO(parts)) as archive:
        for name in archive.namelist():
            start, end = map(int, name.removesuffix(".bin").split("-"))
            assert archive.read(name) == data[start:end]
            ranges.append((start, end))
    assert sum(end - start for start, end in ranges) == view.bob.total_bytes == len(data)


def test_far_below_the_design_snr_a_video_is_lost_and_scored_as_grey(client, cover, secret):
    view = client.send(cover, secret=secret, design_snr_db=25, snr_db=15)
    truth = frames_of(secret)
    assert (view.bob.status, view.metrics.secret_loss_rate) == ("none", 1)
    assert view.metrics.secret_psnr_db == pytest.approx(psnr_db(np.full_like(truth, 128), truth))


def test_a_seed_never_repeats_the_keystream_and_the_key_stays_in_its_file(
    client, http, stack, cover
):
    first, second = (client.send(cover, seed=1, record=True) for _ in range(2))
    tails = [array_of(http, view, "alice_signal")[:, -4800:] for view in (first, second)]
    assert np.mean(tails[0] == tails[1]) < 0.001

    keys = KeyFile(stack.data_dir / "keys/link.key")
    material = keys.read().material
    texts = [p.read_bytes() for p in stack.data_dir.rglob("*") if p.is_file() and p != keys.path]
    texts += [http.get(route).content for route in ("/healthz", "/v1/transmissions")]
    assert not any(material in text or material.hex().encode() in text for text in texts)
    assert not any(p.stat().st_mode & 0o077 for p in (stack.data_dir / "gateway").rglob("*"))


@pytest.mark.parametrize(
    ("fields", "files", "cause"),
    [
        ({"snr_db": "nan"}, {}, "snr_db"),
        ({"snr_db": "1e9"}, {}, "snr_db"),
        ({"snr": "10"}, {}, "spelling"),
        ({"capacity_ratio": "0"}, {}, "capacity_ratio"),
        ({"seed": "-1"}, {}, "seed"),
        ({"scheme": "lsb"}, {}, "semcovert, keyed, dualpath"),
        ({"codec": "h264"}, {}, "grid"),
        ({"channel": "fog"}, {}, "awgn"),
        ({"detector": "oracle"}, {}, "ensemble"),
        ({"detector": "../grid"}, {}, "detector"),
        ({"detector": "ensemble-plain"}, {}, "plain link"),
        ({"scheme": "semcovert", "design_snr_db": "5"}, {}, "dithered link"),
        ({"scheme": "semcovert"}, {"payload": b"x"}, "scheme=keyed"),
        ({"snr_db": "-10"}, {"payload": b"x"}, "raise the SNR"),
        ({"dither": "false"}, {"payload": b"x"}, "dither on"),
        ({}, {"cover": b""}, "is empty"),
        ({}, {"secret": b""}, "is empty"),
        ({}, {"cover": b"plain text"}, "cannot be decoded"),
        ({}, {"cover": samples.COVER.read_bytes()[:60_000]}, "cut off"),
        ({}, {"secret": samples.SECRET.read_bytes(), "payload": b"x"}, "not both"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_cause(http, stack, cover, fields, files, cause):
    before = set((stack.data_dir / "gateway").glob("jobs/*"))
    response = http.post(
        "/v1/transmissions", data=fields, files={"cover": cover.read_bytes()} | files
    )
    assert response.status_code == 422 and cause in response.json()["detail"]
    assert set((stack.data_dir / "gateway").glob("jobs/*")) == before


def test_other_sites_are_kept_out(http):
    assert http.get("/v1/transmissions", headers={"Host": "elsewhere.example"}).status_code == 400
    assert (
        http.post(
            "/v1/willie/train", data={"scheme": "keyed"}, headers={"Origin": "null"}
        ).status_code
        == 403
    )


def test_deleting_cancels_and_erases(client, http, stack, cover, tmp_path):
    long = write_clip(tmp_path / "a.mkv", np.tile(footage(25), (40, 1, 1, 1)))
    running, queued = client.submit(long), client.submit(long)
    until(lambda: http.get(f"/v1/transmissions/{running}").json()["progress"] > 0)
    page = http.get("/v1/transmissions", params={"limit": 2}).json()["items"]
    assert [(x["id"], x["status"]) for x in page] == [(queued, "queued"), (running, "running")]
    for id in (queued, running):
        client.delete(id)
        until(lambda id=id: http.get(f"/v1/transmissions/{id}").status_code == 404)
        until(lambda id=id: not (stack.data_dir / "gateway/jobs" / id).exists())
    assert client.send(cover).status == "done"
