import base64
import io
import itertools
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from covertlink.services.alice import pacing
from covertlink.services.client import Client, GatewayError
from covertlink.services.gateway.live.feeds import schedule
from covertlink.shared.errors import InputError
from covertlink.shared.link.geometry import Geometry
from covertlink.shared.media import av1, samples
from covertlink.shared.rpc.freshness import newest
from support import COVERTLINK, covertlink, footage, own_gateway, psnr_db, until, write_clip

SMALL = {"width": 160, "height": 120}


@contextmanager
def session(client, *cover, pictures=False, **settings):
    """Gives its id, and the events of the chunks that got through."""
    id = client.start_session(*cover, **SMALL | settings).id
    events = client.events(id, pictures)
    try:
        yield id, (event for event in itertools.islice(events, 300) if not event.dropped)
    finally:
        events.close()
        with suppress(InputError):
            client.end_session(id)


def take(events, count):
    return [next(events) for _ in range(count)]


def picture(event, name):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(event.pictures[name]))))


@pytest.mark.parametrize("scheme", ["semcovert", "keyed"])
def test_bob_gets_the_secret_from_exactly_the_chunks_that_hide(client, scheme):
    with session(client, scheme=scheme, capacity_ratio=0.5, pictures=True) as (id, events):
        seen, view = take(events, 20), client.session(id)
    hiding = [event for event in seen if event.hidden]
    assert 5 <= len(hiding) <= 15 and all(event.found == event.hidden for event in seen)
    assert all(event.cover_psnr_db > 25 and event.objection is None for event in seen)
    last = hiding[-1]
    assert last.secret_psnr_db > 27
    assert psnr_db(picture(last, "bob_secret"), picture(last, "alice_secret")) > 27
    assert psnr_db(picture(last, "willie_cover"), picture(last, "alice_cover")) > 25
    assert view.detection.chunks >= 20 and (scheme == "keyed" or view.detection.auc == 1)


def test_dualpath_shows_depth_for_the_announced_frames(client):
    with session(client, scheme="dualpath", capacity_ratio=0.5, fps=3, pictures=True) as (
        _,
        events,
    ):
        seen = take(events, 10)
    assert {event.hidden for event in seen} == {False, True}
    assert all(("bob_secret" in event.pictures) == event.hidden for event in seen)


def test_every_control_takes_effect_while_it_runs(client):
    with session(client) as (id, events):

        def after(**controls):
            client.adjust_session(id, **controls)
            next(event for event in events if controls.items() <= event.model_dump().items())
            return take(events, 3)[-1]

        clear = after(snr_db=30)
        assert (clear.willie_snr_db, clear.design_snr_db, clear.codec) == (30, 30, "adaptive")
        noisy = after(snr_db=0, willie_snr_db=20)
        assert noisy.codec == "grid" and noisy.cover_psnr_db < clear.cover_psnr_db - 5
        assert not noisy.hidden and "does not fit" in noisy.remark
        lost = after(snr_db=10, design_snr_db=25)
        assert (lost.hidden, lost.found, lost.willie_snr_db) == (True, False, 20)
        assert not after(snr_db=25, covert=False).hidden
        after(covert=True, capacity_ratio=0.2)
        assert sum(event.hidden for event in take(events, 10)) <= 4


@pytest.mark.parametrize("change", [{"covert": False}, {"capacity_ratio": 0.2}, {"snr_db": 15}])
def test_the_detection_figures_are_of_the_present_settings_alone(client, change):
    with session(client, scheme="semcovert", willie_snr_db=25) as (id, events):
        take(events, 4)
        before = client.session(id)
        assert before.detection.chunks >= 4
        assert client.adjust_session(id, **change).detection.chunks == 0
        after = until(lambda: (view := client.session(id)).detection.chunks and view)
    assert after.detection.chunks <= after.chunks - before.chunks


def test_pushed_frames_of_any_size_become_the_cover(client):
    Image.new("RGB", (600, 600), (200, 30, 30)).save(image := io.BytesIO(), "png")
    with session(client, push=["cover"], pictures=True) as (id, events):
        client.push_frame(id, image.getvalue())
        seen = next(p for e in events if (p := picture(e, "bob_cover")[-120:])[60, 80, 0] > 100)
        assert np.abs(seen[60, 80] - np.array([200, 30, 30])).max() < 15 and seen[60, 5].max() < 20
        for body, role, cause in ((b"x", "cover", "not a whole"), (b"x", "secret", "push=secret")):
            with pytest.raises(InputError, match=cause):
                client.push_frame(id, body, role)


def test_an_upload_is_looped_in_its_own_shape_and_erased_at_the_end(stack, client, tmp_path):
    tall = write_clip(tmp_path / "a.mkv", footage(7, (12, 100)))
    with session(client, tall, scheme="semcovert") as (id, events):
        view = client.session(id).settings
        assert (view.width, view.height, view.covert) == (12, 100, False)
        assert not any(event.hidden for event in take(events, 4))
    assert not list((stack.data_dir / "gateway/scratch").iterdir())
    with pytest.raises(InputError, match="no such session"):
        client.session(id)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"record": True}, "keeps nothing"),
        ({"dither": False, "covert": True}, "without dither"),
        ({"scheme": "dualpath", "push": ["secret"]}, "hides no video"),
        ({"scheme": "semcovert", "codec": "wan"}, "train semcovert --codec wan"),
        ({"width": 5000}, "width"),
    ],
)
def test_refusals(client, settings, cause):
    with pytest.raises(InputError, match=cause):
        client.start_session(**settings)


def test_a_refused_change_leaves_the_session_as_it_was(client, http):
    with session(client, scheme="semcovert") as (id, events):
        for body in ('{"snr_db": NaN}', '{"snr": 1}', '{"design_snr_db": 9}', '{"covert": null}'):
            json = {"content-type": "application/json"}
            assert http.patch(f"/v1/sessions/{id}", content=body, headers=json).status_code == 422
        assert next(events).snr_db == 25


def test_too_much_work_drops_chunks_says_so_and_recovers(stack, client):
    """Alice is held up for two seconds, so it does not depend on the machine's speed."""
    with session(client, scheme="semcovert") as (id, events):
        next(events)
        everything = client.events(id)
        next(everything)
        stack.processes["alice"].send_signal(signal.SIGSTOP)
        threading.Timer(2, stack.processes["alice"].send_signal, [signal.SIGCONT]).start()
        seen, view = take(everything, 24), client.session(id)
        everything.close()
    dropped = [event for event in seen if event.dropped]
    assert np.all(np.diff([event.chunk for event in seen]) == 1)
    assert 5 <= len(dropped) <= view.dropped_chunks
    assert any("alice" in event.dropped for event in dropped)  # She sends nothing stale.
    assert any(not event.dropped for event in seen if event.chunk > dropped[4].chunk)
    for event in seen:
        assert bool(event.dropped) == (None in (event.cover_psnr_db, event.willie_score))


def test_a_stalled_bob_or_viewer_costs_willie_nothing(stack, client):
    with session(client, scheme="semcovert") as (id, events), socket.socket() as viewer:
        viewer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        viewer.connect(("127.0.0.1", stack.ports["gateway"]))
        request = f"GET /v1/sessions/{id}/events?pictures=true HTTP/1.1\r\nHost: localhost\r\n\r\n"
        viewer.sendall(request.encode())
        next(events)
        everything = client.events(id)
        next(everything)
        stack.processes["bob"].send_signal(signal.SIGSTOP)
        threading.Timer(2, stack.processes["bob"].send_signal, [signal.SIGCONT]).start()
        missed = [event for event in take(everything, 16) if "bob" in event.dropped]
        everything.close()
    assert missed and all(event.willie_score is not None for event in missed)


def test_sessions_are_limited_and_an_abandoned_one_ends(stack, tmp_path):
    with (
        own_gateway(stack, tmp_path, max_sessions=1, abandon_s=2) as (url, _),
        Client(url) as client,
    ):
        id = client.start_session(**SMALL).id
        with pytest.raises(InputError, match="end one first"):
            client.start_session()
        until(lambda: client._request("GET", "/v1/sessions").json() == [])
        assert "Nobody watched" in client.session(id).error


def test_a_lost_service_ends_the_session_with_its_name(stack, client):
    with session(client) as (_, events):
        next(events)
        stack.processes["channel"].kill()
        try:
            with pytest.raises(GatewayError, match=r"(?i)channel"):
                list(events)
        finally:
            stack.processes["channel"].wait()
            stack.restart_dead()
            stack.await_health()


def test_the_command_streams_a_file_and_a_url(stack, client, http, tmp_path):
    small = ["--url", stack.url, "--width", "160", "--height", "120"]
    command = [*COVERTLINK, "live", samples.SECRET, "--as", "secret", *small]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        id = next(line for line in process.stdout if "#session=" in line).split("=")[1].strip()
        events = itertools.islice(client.events(id, pictures=True), 100)
        assert any(event.found and picture(event, "bob_secret").std() > 20 for event in events)
        process.terminate()
    assert process.returncode == 0 and http.get("/v1/sessions").json() == []

    write_clip(tmp_path / "a.ts", footage(60))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        done = covertlink("live", f"http://127.0.0.1:{server.server_port}/a.ts", *small)
        server.shutdown()
    assert done.returncode == 0 and "cover" in done.stdout
    assert "not a file" in covertlink("live", "nothing.mp4", *small).stderr


@given(st.floats(0.01, 1), st.integers(0, 2**32))
def test_the_schedule_keeps_to_its_ratio(ratio, seed):
    hides = take(schedule(lambda: ratio, np.random.default_rng(seed)), 200)
    assert 200 * ratio - 1 < sum(hides) <= 200 * ratio + 1e-6


@given(st.floats(0, 2))
def test_alice_only_ever_sends_on_her_grid(ready_s):
    class Clock:
        now = 0.0
        monotonic = staticmethod(lambda: Clock.now)
        sleep = staticmethod(lambda seconds: setattr(Clock, "now", Clock.now + seconds))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pacing, "time", Clock)
        pacer = pacing.Pacer(Geometry(8, 8, 5, Fraction(25)))
        Clock.now = ready_s
        pacer.await_slot(0)
    slots = (Clock.now - 0.2 - pacing.LEAD_S) / pacing.SLOT_S
    assert slots > -1e-9 and slots == pytest.approx(round(slots), abs=1e-6)


def test_a_slow_reader_gets_the_newest_and_then_the_fault():
    read = threading.Event()

    def items():
        yield from range(10)
        read.set()
        raise ValueError

    stream = newest(items())
    got = [next(stream)]
    read.wait()
    with pytest.raises(ValueError):
        got.extend(stream)
    assert got[-2:] == [8, 9] and len(got) <= 3


@given(st.integers(0, 6000))
def test_a_live_segment_fits_or_is_not_sent(budget):
    data = av1.Segments().compress(footage(5), budget)
    assert len(data) <= budget and len(list(av1.decompress(data))) == (5 if data else 0)
    assert data or budget < 1500
