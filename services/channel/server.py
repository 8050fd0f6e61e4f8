"""The channel's gRPC service."""

import secrets
import threading
from collections.abc import Iterator
from typing import TypeVar

import grpc
import numpy as np

from covertlink.services.channel.links import OpenLink
from covertlink.services.channel.taps import Tap
from covertlink.services.config import Config
from covertlink.shared.errors import InputError
from covertlink.shared.rpc import server
from covertlink.shared.rpc.parts import join
from covertlink.shared.rpc.v1 import channel_pb2, channel_pb2_grpc
from covertlink.shared.rpc.v1.link_pb2 import DescribeRequest, Description

Held = TypeVar("Held")


class Channel(channel_pb2_grpc.ChannelServicer):
    def __init__(self) -> None:
        self.senders: dict[str, OpenLink] = {}
        self.tuners: dict[str, OpenLink] = {}
        self.listeners: dict[str, Tap] = {}

    def describe(self, request: DescribeRequest) -> Description:
        return Description(device="cpu")

    @server.streaming
    def Open(
        self, request: channel_pb2.OpenRequest, context: grpc.ServicerContext
    ) -> Iterator[channel_pb2.Tickets]:
        link, closed = OpenLink(request), threading.Event()
        listeners = {secrets.token_hex(16): tap for tap in link.taps}
        sender, tuner = secrets.token_hex(16), secrets.token_hex(16)
        if not context.add_callback(closed.set):
            return
        self.senders[sender] = self.tuners[tuner] = link
        self.listeners.update(listeners)
        try:
            yield channel_pb2.Tickets(sender=sender, listeners=listeners, tuner=tuner)
            closed.wait()
        finally:
            self.senders.pop(sender, None)
            del self.tuners[tuner]
            for ticket in listeners:
                self.listeners.pop(ticket, None)
            link.end("The link was closed.")

    def Tune(
        self, request: channel_pb2.TuneRequest, context: grpc.ServicerContext
    ) -> channel_pb2.Acknowledgement:
        with server.status_codes(context):
            _redeem(dict(self.tuners), request.ticket).tune(request.from_chunk, request.snrs_db)
        return channel_pb2.Acknowledgement()

    @server.streaming
    def Transmit(
        self, parts: Iterator[channel_pb2.Signal], context: grpc.ServicerContext
    ) -> Iterator[channel_pb2.Acknowledgement]:
        link: OpenLink | None = None
        fault: str | None = "The sender stopped before the end."
        try:
            for message, arrays in join(parts):
                link = link or _redeem(self.senders, message.ticket)
                busy_s = link.carry(message.header, arrays.one("signal", np.float32, None))
                yield channel_pb2.Acknowledgement(busy_s=busy_s)
            if context.is_active():
                fault = None
        finally:
            if link:
                link.end(fault)

    @server.streaming
    def Listen(
        self, request: channel_pb2.ListenRequest, context: grpc.ServicerContext
    ) -> Iterator[channel_pb2.Signal]:
        tap = _redeem(self.listeners, request.ticket)
        context.add_callback(lambda: tap.end("The listener left."))
        yield from tap


def _redeem(tickets: dict[str, Held], ticket: str) -> Held:
    try:
        return tickets.pop(ticket)
    except KeyError:
        raise InputError("The ticket is unknown or used: open a link, and keep it open.") from None


def serve(config: Config) -> None:
    register = channel_pb2_grpc.add_ChannelServicer_to_server
    server.serve("Channel", config.address_of("channel"), Channel(), register, config.tls())
