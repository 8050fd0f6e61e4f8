import resource

import pytest

from covertlink.services.client import Client
from covertlink.shared.errors import InputError
from covertlink.shared.media import samples
from support import footage, own_gateway, until, write_clip

RATE = "/v1/willie/detection-rate"


def test_the_detection_rate_follows_the_traffic(client, http, cover, secret):
    http.delete(RATE)
    empty = client.detection_rate(scheme="semcovert")
    assert (empty["chunks"], empty["auc"], empty["roc"]) == (0, None, None)

    views = [
        client.send(clip, secret=hidden, scheme="semcovert", snr_db=snr_db, seed=0)
        for clip, snr_db in ((cover, 25), (samples.COVER, 15))
        for hidden in (None, secret)
    ]
    assert [view.willie.verdict for view in views] == ["public", "covert"] * 2
    rate = client.detection_rate(scheme="semcovert")
    assert (rate["chunks"], rate["hidden_chunks"], rate["clips"]) == (42, 6, 2)
    assert rate["auc"] > 0.99 and rate["detection_rate"] == 1 and rate["intervals"]["auc"]
    assert rate["pooled"][-1]["p_error"] == 0

    assert client.detection_rate(scheme="semcovert", snr_db=15)["chunks"] == 30
    assert client.detection_rate(scheme="semcovert", detector="r3d")["chunks"] == 0
    assert client.detection_rate(scheme="keyed")["chunks"] == 0
    assert http.delete(RATE, params={"snr_db": 15}).status_code == 204
    client.delete(views[0].id)
    assert client.detection_rate(scheme="semcovert")["chunks"] == 6
    for wrong in ({"scheme": "lsb"}, {"snr": 5}, {"null": "other"}):
        assert http.get(RATE, params=wrong).status_code == 422


@pytest.mark.slow
def test_a_willie_who_expects_no_dither_sees_the_dither(client, http):
    http.delete(RATE)
    covert = client.send(samples.COVER, secret=samples.SECRET, snr_db=15)
    public, plain = (client.send(samples.COVER, snr_db=15, dither=on) for on in (True, False))
    assert covert.willie_plain.verdict == public.willie_plain.verdict == "covert"
    assert public.willie_plain.pooled_score > plain.willie_plain.pooled_score
    assert abs(covert.metrics.cover_psnr_db - public.metrics.cover_psnr_db) < 0.1

    rate = client.detection_rate(scheme="keyed", null="plain")
    assert rate["chunks"] == len(covert.hidden_chunks) + 15 and rate["auc"] > 0.9
    assert client.detection_rate(scheme="keyed")["chunks"] == 30
    http.delete(RATE)
    assert client.detection_rate(scheme="keyed", null="plain")["chunks"] == 0


def test_training_runs_beside_transmissions_and_survives_a_restart(
    client, http, stack, cover, secret
):
    form = {"scheme": "semcovert", "detector": "moments", "name": "mine", "chunks": 400, "seed": 0}
    id = http.post("/v1/willie/train", data=form).raise_for_status().json()["id"]
    assert http.post("/v1/willie/train", data=form).status_code == 409

    def job():
        return http.get(f"/v1/willie/train/{id}").json()

    until(lambda: job()["progress"] > 0)
    assert client.send(cover).status == "done" and job()["status"] == "running"
    until(lambda: job()["status"] != "running", 300)
    card = job()["result"]
    assert card, job()["error"]
    assert card["valid"] and card["demonstration"] and card["test"]["auc"] > 0.95
    assert [control["passed"] for control in card["controls"]] == [True] * 3

    stack.processes["willie"].kill()
    stack.processes["willie"].wait()
    stack.restart_dead()
    stack.await_health()
    fields = {"secret": secret, "scheme": "semcovert", "detector": "mine"}
    assert client.send(cover, **fields).willie.verdict == "covert"

    http.delete(RATE)
    assert client.send(cover, willie_snr_db=0, **fields).willie.verdict == "invalid"
    rate = client.detection_rate(detector="mine")
    assert (rate["chunks"], rate["invalid_chunks"], rate["auc"]) == (0, 6, None)


@pytest.mark.slow
def test_training_takes_uploaded_clips(client, cover, secret):
    card = client.train_detector(
        [cover, secret], scheme="keyed", detector="energy", chunks=200, seed=0
    )
    assert card.data == ["2 uploaded clips"] and card.name.startswith("energy-")
    assert card.training_chunks == 120


def test_a_training_set_may_have_more_files_than_a_process_may_open(stack, tmp_path):
    clip = write_clip(tmp_path / "a.mkv", footage(5, (96, 64)))
    assert clip.stat().st_size > 16 << 10  # So that each waits in a file of its own.
    (last := tmp_path / "last.mp4").write_text("not a video")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        with (
            own_gateway(stack, tmp_path / "data") as (url, _),
            Client(url) as client,
            pytest.raises(InputError, match=r"last\.mp4\) cannot be decoded"),
        ):
            client.train_detector([*[clip] * 1010, last], scheme="keyed")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "scheme"),
        ({"scheme": "keyed", "detector": "oracle"}, "r3d"),
        ({"scheme": "keyed", "name": "../up"}, "name"),
        ({"scheme": "keyed", "name": "ensemble"}, "another name"),
        ({"scheme": "semcovert", "null": "plain"}, "no dither"),
        ({"scheme": "keyed", "clips": [__file__]}, "cannot be decoded"),
    ],
)
def test_bad_training_requests_are_refused(client, fields, cause):
    with pytest.raises(InputError, match=cause):
        client.train_detector(**fields)
