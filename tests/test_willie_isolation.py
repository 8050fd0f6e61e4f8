"""Records every byte that reaches Willie's process, with a proxy on both of his connections."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import grpc
import httpx
import numpy as np
import pytest

from covertlink.services.client import Client
from covertlink.services.gateway import slots
from covertlink.services.gateway.remote_link import deadline_s
from covertlink.services.probe import fault_of
from covertlink.services.stack import free_ports
from covertlink.shared.rpc.calls import connect
from covertlink.shared.rpc.v1 import channel_pb2, willie_pb2
from covertlink.shared.schemes.registry import SCHEMES
from support import COVERTLINK, array_of, header_for, until

SEED = 0x1234_5678_9ABC


class Proxy(grpc.GenericRpcHandler):
    def __init__(self, port):
        self.wire, self.calls = connect(f"127.0.0.1:{port}"), []
        self.server = grpc.server(ThreadPoolExecutor(8), [self])
        self.address = f"127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"
        self.server.start()

    def service(self, details):
        def forward(requests, context):
            call = {"method": details.method.split("/")[-1], "start": time.monotonic()}
            call |= {
                "metadata": dict(details.invocation_metadata),
                "requests": list(requests),
                "replies": [],
                "deadline_s": context.time_remaining(),
            }
            self.calls.append(call)
            for reply in self.wire.stream_stream(details.method)(
                iter(call["requests"]), wait_for_ready=True
            ):
                call["replies"].append(reply)
                yield reply
            call["end"] = time.monotonic()

        return grpc.stream_stream_rpc_method_handler(forward)


@pytest.fixture(scope="module")
def tapped(stack, tmp_path_factory):
    """A Willie and a gateway of our own, beside the shared stack's other three."""
    ports = stack.ports | {
        role: port for role, port in free_ports().items() if role in ("willie", "gateway")
    }
    proxies = {role: Proxy(ports[role]) for role in ("willie", "channel", "bob")}
    addresses = {role: f"127.0.0.1:{port}" for role, port in ports.items()}
    with ExitStack() as running:
        for role, proxied in (("willie", ["channel"]), ("gateway", ["willie", "bob"])):
            peers = addresses | {peer: proxies[peer].address for peer in proxied}
            env = {f"COVERTLINK_{peer.upper()}_ADDRESS": address for peer, address in peers.items()}
            env |= {
                "COVERTLINK_PORT": str(ports[role]),
                "COVERTLINK_DATA_DIR": str(tmp_path_factory.mktemp(role)),
            }
            process = running.enter_context(
                subprocess.Popen([*COVERTLINK, "serve", role], env=os.environ | env)
            )
            running.callback(process.terminate)
            until(lambda role=role: fault_of(role, ports[role]) is None)
        yield f"http://{addresses['gateway']}", proxies
    for proxy in proxies.values():
        proxy.server.stop(0)


def overheard(url, proxies, cover, **fields):
    """What Willie received, with what is random or noisy checked and then blanked out."""
    for proxy in proxies.values():
        proxy.calls.clear()
    with Client(url) as client, httpx.Client(base_url=url, trust_env=False) as http:
        view = client.send(cover, record=True, willie_snr_db=10, **fields)
        assert bool(view.hidden_chunks) == ("secret" in fields or "covert" in fields)
        sent, his, bobs = (
            array_of(http, view, f"{who}_signal") for who in ("alice", "willie", "bob")
        )
        scales = array_of(http, view, "scales")
    messages = []
    for call in proxies["willie"].calls:
        assert call["metadata"].pop("covertlink-id", view.id) == view.id
        assert set(call["metadata"]) == {"user-agent"}
        if call["method"] == "Observe":
            request = willie_pb2.ObserveRequest.FromString(*call["requests"])
            assert len(bytes.fromhex(request.ticket)) == 16 and f"{SEED:x}" not in request.ticket
            request.ClearField("ticket")
            messages.append(request.SerializeToString())
            allowed_s = deadline_s(view.metrics.chunks * view.metrics.symbols_per_chunk)
            assert call["deadline_s"] == pytest.approx(allowed_s, abs=2)  # The cover's alone.
        else:
            assert call["method"] in ("Describe", "ListDetectors") and call["requests"] == [b""]
            messages.append(call["method"])

    [listen] = proxies["channel"].calls
    for chunk, reply in enumerate(listen["replies"]):
        signal = channel_pb2.Signal.FromString(reply)
        assert signal.data == his[chunk].tobytes() != bobs[chunk].tobytes()
        assert np.var(his[chunk] - sent[chunk]) == pytest.approx(0.1, rel=0.1)
        assert (signal.header.scale, signal.header.transmission_id) == (scales[chunk], view.id)
        signal.header.salt = bytes(len(signal.header.salt))
        signal.data, signal.header.scale, signal.header.transmission_id = b"", 0, ""
        messages.append(signal.SerializeToString())

    # Nothing reaches him until Alice and Bob are done, so their work cannot show in his timing.
    [receive] = [call for call in proxies["bob"].calls if call["method"] == "Receive"]
    assert len(receive["replies"]) == view.metrics.chunks
    assert all(receive["end"] < call["start"] for call in proxies["willie"].calls)
    return messages, scales


@pytest.mark.parametrize("scheme", SCHEMES.built_in)
def test_willie_gets_the_same_whatever_the_secret_the_seed_or_bobs_snr(
    tapped, cover, secret, scheme
):
    """A design SNR is in the header. The next test has the default one, which is Bob's SNR."""
    design = {"design_snr_db": 20} if scheme == "keyed" else {}
    public, public_scales = overheard(*tapped, cover, scheme=scheme, **design)
    covert, covert_scales = overheard(
        *tapped,
        cover,
        scheme=scheme,
        seed=SEED,
        snr_db=31,
        capacity_ratio=0.5,
        **({"secret": secret} if SCHEMES[scheme].hides_files else {"covert": True}),
        **design,
    )
    assert public == covert and len(public) > len(public_scales) >= 6
    assert np.array_equal(public_scales, covert_scales) == (scheme != "semcovert")


def test_by_default_willie_learns_the_design_snr_and_nothing_else(tapped, cover, secret):
    public, _ = overheard(*tapped, cover)
    assert overheard(*tapped, cover, secret=secret, seed=SEED)[0] == public
    assert overheard(*tapped, cover, secret=secret, snr_db=31)[0] != public
    assert overheard(*tapped, cover, snr_db=31, design_snr_db=25)[0] == public


def test_a_job_that_waited_reaches_willie_a_whole_number_of_slots_later(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    clock.monotonic = lambda: clock.now
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + max(seconds, 1e-9))
    monkeypatch.setattr(slots, "time", clock)

    def arrival(work_s):
        queue, cover = slots.Slots(), header_for("keyed").geometry
        clock.now = 1.0
        queue.note(cover, started=0.0)
        clock.now += work_s
        queue.wait(cover, lambda: None)
        return clock.now - 1

    assert [*map(arrival, (1, 4, 7.9, 8.1))] == pytest.approx([8, 8, 8, 16])


def test_the_queue_holds_a_public_job_back_for_its_slot(tapped, cover):
    url, proxies = tapped
    with Client(url) as client:
        client.send(cover)
        proxies["willie"].calls.clear()
        client.wait([client.submit(cover, scheme="semcovert") for _ in range(3)][-1])
    *_, before, last = [call for call in proxies["willie"].calls if call["method"] == "Observe"]
    times_s = [call["end"] - call["start"] for call in (before, last)]
    assert last["start"] - before["end"] > 5 * min(times_s)


def test_willies_process_loads_nothing_covert(tmp_path):
    program = """
import sys
opened = []
sys.addaudithook(lambda event, args: event == "open" and opened.append(str(args[0])))
from covertlink.services.config import Config
from covertlink.services.willie.server import Willie
Willie(Config())
print(*(m for m in sys.modules if m.startswith("covertlink.shared.schemes.")))
print(*(p for p in opened if p.endswith((".safetensors", ".key")) and "/detectors/" not in p))
"""
    env = os.environ | {"COVERTLINK_DATA_DIR": str(tmp_path)}
    output = subprocess.check_output(
        [sys.executable, "-c", program], env=env, text=True, cwd=tmp_path
    )
    modules, files = (line.split() for line in output.splitlines())
    assert {module.removeprefix("covertlink.shared.schemes.") for module in modules} == {
        "registry", "roles", "keyed", "keyed.public", "semcovert", "semcovert.public",
        "semcovert.codec", "dualpath", "dualpath.public", "dualpath.decoder",
    }  # fmt: skip
    assert {file.rsplit("/", 1)[1] for file in files} == {
        "dualpath-public.safetensors",
        "adaptive.safetensors",
        "grid.safetensors",
        "semcovert-public.safetensors",
    }
