"""Alice's gRPC service."""

import time
from collections.abc import Iterator
from itertools import chain

import grpc
import numpy as np

from covertlink.services.alice.pacing import Pacer
from covertlink.services.config import Config
from covertlink.shared.errors import InputError
from covertlink.shared.link.signal import Header, Sent
from covertlink.shared.rpc import calls, server
from covertlink.shared.rpc.headers import header_message, read_header
from covertlink.shared.rpc.parts import join, split
from covertlink.shared.rpc.v1 import alice_pb2, alice_pb2_grpc, channel_pb2, channel_pb2_grpc
from covertlink.shared.rpc.v1.link_pb2 import Classes, DescribeRequest, Description
from covertlink.shared.schemes.keys import KeyFile
from covertlink.shared.schemes.registry import SCHEMES
from covertlink.shared.weights.store import Weights


class Alice(alice_pb2_grpc.AliceServicer):
    def __init__(self, config: Config) -> None:
        self.weights = Weights(config.weights_dir, config.torch_device())
        self.keys = KeyFile(config.key_path)
        self.keys.create_if_missing()
        self.describe(DescribeRequest())  # Bad weights should stop the start, not a job.
        self.channel = channel_pb2_grpc.ChannelStub(config.connect("channel"))

    def describe(self, request: DescribeRequest) -> Description:
        key = self.keys.read()
        description = Description(device=self.weights.device.type, key_id=key.id)
        for name in [request.scheme] if request.scheme else SCHEMES.built_in:
            scheme = SCHEMES[name]
            sender = scheme.sender(self.weights, key)
            codec = scheme.codec_for(0, request.codec or scheme.codecs[0])
            description.models[name] = sender.models(codec)
            description.classes[name].CopyFrom(Classes(names=sender.classes))
        return description

    @server.streaming
    def Transmit(
        self, parts: Iterator[alice_pb2.Order], context: grpc.ServicerContext
    ) -> Iterator[alice_pb2.Dispatch]:
        orders = join(parts)
        if first := next(orders, None):
            call = _Call(self, first[0], context)
            for order, arrays in chain([first], orders):
                header, started = call.checked(order), time.monotonic()
                cover = arrays.one("cover", np.uint8, header.geometry.padded_shape)
                sent = call.sender.send(header, cover, arrays.all("cargo"))
                report = call.radiate(sent, time.monotonic() - started)
                yield from split(report, signal=sent.signal if order.record else None)
            call.channel.finish()

    @server.streaming
    def Broadcast(
        self, parts: Iterator[alice_pb2.Order], context: grpc.ServicerContext
    ) -> Iterator[alice_pb2.Dispatch]:
        orders = join(parts)
        if first := next(orders, None):
            call = _Call(self, first[0], context)
            pacer = Pacer(call.checked(first[0]).geometry)
            yield alice_pb2.Dispatch()
            for order, arrays in orders:
                header, started = call.checked(order), time.monotonic()
                if pacer.is_stale(header.chunk):
                    yield alice_pb2.Dispatch(header=order.header, dropped=True)
                    continue
                # Both signals are made, so that the work is the same whichever one is sent.
                cover = arrays.one("cover", np.uint8, header.geometry.padded_shape)
                encoded = call.sender.encode(header, cover)
                both = [call.sender.hide(header, encoded, c) for c in (arrays.all("cargo"), [])]
                busy_s = time.monotonic() - started
                pacer.await_slot(header.chunk)
                yield call.radiate(both[order.decoy], busy_s)
            call.channel.finish()


class _Call:
    """What a call's first order fixes."""

    def __init__(self, alice: Alice, first: alice_pb2.Order, context: grpc.ServicerContext) -> None:
        self.name, self.ticket = first.header.scheme, first.ticket
        self.scheme = SCHEMES[self.name]
        self.sender = self.scheme.sender(alice.weights, alice.keys.pinned(first.key_id))
        self.channel = calls.nested(context, "The channel", alice.channel.Transmit)

    def checked(self, order: alice_pb2.Order) -> Header:
        header = read_header(order.header)
        if header.scheme != self.name or header.codec not in self.scheme.codecs:
            raise InputError(f"This call is for {self.name}, with a codec in {self.scheme.codecs}.")
        return header

    def radiate(self, sent: Sent, busy_s: float) -> alice_pb2.Dispatch:
        public = header_message(sent.header)
        message = channel_pb2.Signal(ticket=self.ticket, header=public)
        self.channel.send(split(message, signal=sent.signal))
        taken = next(self.channel)  # Back-pressure: it answers when the receivers have room.
        return alice_pb2.Dispatch(
            header=public,
            cosine=sent.cosine,
            power=sent.power,
            busy_s=busy_s,
            channel_busy_s=taken.busy_s,
        )


def serve(config: Config) -> None:
    register = alice_pb2_grpc.add_AliceServicer_to_server
    server.serve("Alice", config.address_of("alice"), Alice(config), register, config.tls())
