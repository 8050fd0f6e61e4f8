"""The channel's gRPC service."""

import secrets
import threading
from collections.abc import Iterator
from typing import TypeVar

import grpc
import numpy as np

from covertlink.services.channel.taps import HeldTap, Tap
from covertlink.services.config import Config
from covertlink.shared.errors import InputError
from covertlink.shared.link.channel import AwgnChannel
from covertlink.shared.link.snr import MIN_SNR_DB, NOISELESS_SNR_DB
from covertlink.shared.rpc import server
from covertlink.shared.rpc.parts import join, split
from covertlink.shared.rpc.v1 import channel_pb2, channel_pb2_grpc
from covertlink.shared.rpc.v1.link_pb2 import Description

MAX_TAPS = 16

Held = TypeVar("Held")


class Channel(channel_pb2_grpc.ChannelServicer):
    def __init__(self, config: Config) -> None:
        self.device = config.torch_device()
        self.senders: dict[str, list[Tap]] = {}
        self.listeners: dict[str, Tap] = {}

    def describe(self) -> Description:
        return Description(device=str(self.device))

    @server.streaming
    def Open(
        self, request: channel_pb2.OpenRequest, context: grpc.ServicerContext
    ) -> Iterator[channel_pb2.Tickets]:
        if not 1 <= len(request.taps) <= MAX_TAPS:
            raise InputError(f"A link has 1 to {MAX_TAPS} taps.")
        listeners = {secrets.token_hex(16): self._tap(wanted) for wanted in request.taps}
        sender, closed = secrets.token_hex(16), threading.Event()
        if not context.add_callback(closed.set):
            return
        self.senders[sender] = list(listeners.values())
        self.listeners.update(listeners)
        try:
            yield channel_pb2.Tickets(sender=sender, listeners=listeners)
            closed.wait()
        finally:
            self.senders.pop(sender, None)
            for ticket, tap in listeners.items():
                self.listeners.pop(ticket, None)
                tap.end("The link was closed.")

    @server.streaming
    def Transmit(
        self, parts: Iterator[channel_pb2.Signal], context: grpc.ServicerContext
    ) -> Iterator[channel_pb2.Acknowledgement]:
        taps: list[Tap] = []
        fault: str | None = "The sender stopped before the end."
        expected = 0
        try:
            for message, arrays in join(parts):
                taps = taps or _redeem(self.senders, message.ticket)
                if message.header.chunk not in (0, expected):
                    raise InputError(f"Chunk {message.header.chunk} came in place of {expected}.")
                expected = message.header.chunk + 1
                signal = arrays.one("signal", np.float32, None)
                for tap in taps:
                    variance = tap.noise.noise_variance
                    copy = channel_pb2.Signal(header=message.header, noise_variance=variance)
                    tap.put(split(copy, signal=tap.noise(signal)))
                yield channel_pb2.Acknowledgement()
            if context.is_active():
                fault = None
        finally:
            for tap in taps:
                tap.end(fault)

    @server.streaming
    def Listen(
        self, request: channel_pb2.ListenRequest, context: grpc.ServicerContext
    ) -> Iterator[channel_pb2.Signal]:
        tap = _redeem(self.listeners, request.ticket)
        context.add_callback(lambda: tap.end("The listener left."))
        yield from tap

    def _tap(self, wanted: channel_pb2.Tap) -> Tap:
        if not MIN_SNR_DB <= wanted.snr_db <= NOISELESS_SNR_DB:
            raise InputError(f"An SNR must be from {MIN_SNR_DB:g} to {NOISELESS_SNR_DB:g} dB.")
        noise = AwgnChannel(
            wanted.snr_db, wanted.seed if wanted.HasField("seed") else None, self.device
        )
        return HeldTap(noise) if wanted.hold else Tap(noise)


def _redeem(tickets: dict[str, Held], ticket: str) -> Held:
    try:
        return tickets.pop(ticket)
    except KeyError:
        raise InputError("The ticket is unknown or used: open a link, and keep it open.") from None


def serve(config: Config) -> None:
    register = channel_pb2_grpc.add_ChannelServicer_to_server
    server.serve("Channel", config.address_of("channel"), Channel(config), register)
