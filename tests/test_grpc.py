import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from covertlink.shared.media import samples
from covertlink.shared.rpc.calls import connect
from covertlink.shared.rpc.headers import header_message
from covertlink.shared.rpc.parts import join, split
from covertlink.shared.rpc.v1 import (
    alice_pb2,
    alice_pb2_grpc,
    bob_pb2,
    bob_pb2_grpc,
    channel_pb2_grpc,
    willie_pb2,
    willie_pb2_grpc,
)
from covertlink.shared.rpc.v1 import channel_pb2 as pb
from covertlink.shared.rpc.v1.link_pb2 import Header
from support import ROOT, footage, header_for, psnr_db, until


@pytest.fixture
def wire(stack):
    return lambda role: connect(f"127.0.0.1:{stack.ports[role]}")


@pytest.fixture
def channel(wire):
    return channel_pb2_grpc.ChannelStub(wire("channel"))


@pytest.fixture
def open_link(channel):
    calls = []

    def opened(*taps, timeout=60):
        calls.append(channel.Open(pb.OpenRequest(taps=taps), timeout=timeout))
        return next(calls[-1])

    yield opened
    for call in calls:
        call.cancel()


def refusal(call, code=grpc.StatusCode.INVALID_ARGUMENT):
    with pytest.raises(grpc.RpcError) as error:
        list(call)
    assert error.value.code() == code
    return error.value.details()


@pytest.mark.parametrize("role", ["alice", "channel", "bob", "willie"])
def test_health_and_reflection(wire, role):
    name = f"covertlink.v1.{role.title()}"
    reply = health_pb2_grpc.HealthStub(wire(role)).Check(
        health_pb2.HealthCheckRequest(service=name)
    )
    assert reply.status == reply.SERVING
    assert name in ProtoReflectionDescriptorDatabase(wire(role)).get_services()


def test_a_whole_transmission_without_the_gateway(wire, open_link):
    cover, secret = footage(5), footage(5, source=samples.SECRET)
    tickets = open_link(pb.Tap(snr_db=25), pb.Tap(snr_db=5))
    order = alice_pb2.Order(
        ticket=tickets.sender, header=header_message(header_for("semcovert")), record=True
    )
    orders = split(order, cover=cover, cargo=[secret])
    [(_, alices)] = join(alice_pb2_grpc.AliceStub(wire("alice")).Transmit(orders))
    asked = {"scheme": "semcovert", "record": True}
    bob = bob_pb2.ReceiveRequest(ticket=tickets.listeners[0], **asked)
    willie = willie_pb2.ObserveRequest(ticket=tickets.listeners[1], detectors=["ensemble"], **asked)
    [(_, bobs)] = join(bob_pb2_grpc.BobStub(wire("bob")).Receive(bob))
    [(sighting, willies)] = join(willie_pb2_grpc.WillieStub(wire("willie")).Observe(willie))

    signal = alices.optional("signal")
    assert np.mean(signal**2) == pytest.approx(1, rel=0.01)
    assert np.var(bobs.optional("signal") - signal) == pytest.approx(10**-2.5, rel=0.07)
    assert np.var(willies.optional("signal") - signal) == pytest.approx(10**-0.5, rel=0.07)
    assert psnr_db(bobs.optional("cargo"), secret) > 29
    assert psnr_db(bobs.optional("cover"), cover) > psnr_db(willies.optional("cover"), cover) > 20
    assert len(sighting.scores) == 1


def test_the_example_sends_its_own_latents(stack):
    command = [
        sys.executable,
        ROOT / "docs/examples/own_latents.py",
        f"127.0.0.1:{stack.ports['channel']}",
    ]
    lines = subprocess.check_output(command, text=True).splitlines()
    assert [float(line.split()[2]) for line in lines] == pytest.approx([10] * 3, abs=0.15)


def signals(ticket, chunks, signal):
    for chunk in chunks:
        yield from split(pb.Signal(ticket=ticket, header=Header(chunk=chunk)), signal=signal)


def test_a_receiver_that_lags_holds_the_sender_back_but_a_held_one_does_not(channel, open_link):
    tickets = open_link(pb.Tap(snr_db=0), pb.Tap(snr_db=0, hold=True))
    acknowledged = []
    call = channel.Transmit(signals(tickets.sender, range(12), np.zeros(10, np.float32)))
    with ThreadPoolExecutor() as pool:
        held = pool.submit(next, channel.Listen(pb.ListenRequest(ticket=tickets.listeners[1])))
        sending = pool.submit(lambda: [acknowledged.append(ack) for ack in call])
        until(lambda: len(acknowledged) == 4)
        with pytest.raises(TimeoutError):
            sending.result(0.5)
        assert len(acknowledged) == 4 and not held.done()
        assert len(list(channel.Listen(pb.ListenRequest(ticket=tickets.listeners[0])))) == 12
        assert held.result(30).header.chunk == 0


@pytest.mark.parametrize(
    ("chunks", "signal", "cause"),
    [
        ([0], np.float32([1, np.nan]), "NaN"),
        ([0], np.zeros(4, np.uint8), "float32"),
        ([0], np.zeros((2, 2), np.float32), "(symbols,)"),
        ([0, 2], np.zeros(4, np.float32), "in place of 1"),
    ],
)
def test_the_channel_refuses_bad_signals(channel, open_link, chunks, signal, cause):
    tickets = open_link(pb.Tap(snr_db=0))
    assert cause in refusal(channel.Transmit(signals(tickets.sender, chunks, signal)))


def test_tickets_work_once_and_expire_with_their_link(channel, open_link):
    tickets = open_link(pb.Tap(snr_db=0), timeout=1)
    request = pb.ListenRequest(ticket=tickets.listeners[0])
    assert "closed" in refusal(channel.Listen(request), grpc.StatusCode.ABORTED)
    assert "ticket" in refusal(channel.Listen(request))
    assert "SNR" in refusal(channel.Open(pb.OpenRequest(taps=[pb.Tap(snr_db=float("nan"))])))


def test_alice_refuses_a_wrong_shape_and_an_unknown_key(wire, open_link):
    alice = alice_pb2_grpc.AliceStub(wire("alice"))

    def send(scheme, cover, key_id=""):
        header, ticket = header_message(header_for(scheme)), open_link(pb.Tap(snr_db=0)).sender
        order = alice_pb2.Order(ticket=ticket, header=header, key_id=key_id)
        return alice.Transmit(split(order, cover=cover))

    assert "(5, 120, 160, 3)" in refusal(send("semcovert", footage(4)))
    assert "key id stale is unknown" in refusal(send("keyed", footage(5), "stale"))


def test_alice_refuses_chunks_and_parts_out_of_order(wire, open_link):
    def parts(chunk):
        header = header_message(replace(header_for("semcovert", (320, 240)), chunk=chunk))
        order = alice_pb2.Order(ticket=open_link(pb.Tap(snr_db=0)).sender, header=header)
        return list(split(order, cover=footage(5, (320, 240))))

    alice = alice_pb2_grpc.AliceStub(wire("alice"))
    assert "in place of 0" in refusal(alice.Transmit(iter(parts(3))))
    assert "bytes" in refusal(alice.Transmit(reversed(parts(0))))
