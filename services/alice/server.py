"""Alice's gRPC service."""

from collections.abc import Iterator

import grpc
import numpy as np

from covertlink.services.config import Config
from covertlink.shared.errors import InputError
from covertlink.shared.rpc import calls, server
from covertlink.shared.rpc.headers import header_message, read_header
from covertlink.shared.rpc.parts import join, split
from covertlink.shared.rpc.v1 import alice_pb2, alice_pb2_grpc, channel_pb2, channel_pb2_grpc
from covertlink.shared.rpc.v1.link_pb2 import Classes, Description
from covertlink.shared.schemes.keys import KeyFile
from covertlink.shared.schemes.registry import SCHEMES, scheme_named
from covertlink.shared.weights.store import Weights


class Alice(alice_pb2_grpc.AliceServicer):
    def __init__(self, config: Config) -> None:
        self.weights = Weights(config.weights_dir, config.torch_device())
        self.keys = KeyFile(config.key_path)
        self.keys.create_if_missing()
        key = self.keys.read()
        self.senders = {name: scheme.sender(self.weights, key) for name, scheme in SCHEMES.items()}
        self.channel = channel_pb2_grpc.ChannelStub(calls.connect(config.channel_address))

    def describe(self) -> Description:
        return Description(
            device=str(self.weights.device),
            key_id=self.keys.read().id,
            models={name: sender.models for name, sender in self.senders.items()},
            classes={name: Classes(names=sender.classes) for name, sender in self.senders.items()},
        )

    @server.streaming
    def Transmit(
        self, parts: Iterator[alice_pb2.Order], context: grpc.ServicerContext
    ) -> Iterator[alice_pb2.Dispatch]:
        channel = calls.nested(context, "The channel", self.channel.Transmit)
        sender = None
        for order, arrays in join(parts):
            header = read_header(order.header)
            if sender is None:
                scheme, ticket = scheme_named(header.scheme), order.ticket
                sender = scheme.sender(self.weights, self.keys.pinned(order.key_id))
            if header.scheme != scheme.name or header.codec not in scheme.codecs:
                raise InputError(
                    f"This call is for {scheme.name}, with a codec in {scheme.codecs}."
                )
            cover = arrays.one("cover", np.uint8, header.geometry.padded_shape)
            sent = sender.send(header, cover, arrays.all("cargo"))
            public = header_message(sent.header)
            channel.send(
                split(channel_pb2.Signal(ticket=ticket, header=public), signal=sent.signal)
            )
            next(channel)  # Back-pressure: the channel answers when the receivers have room.
            report = alice_pb2.Dispatch(header=public, cosine=sent.cosine, power=sent.power)
            yield from split(report, signal=sent.signal if order.record else None)
        channel.finish()


def serve(config: Config) -> None:
    alice = Alice(config)
    server.serve(
        "Alice", config.address_of("alice"), alice, alice_pb2_grpc.add_AliceServicer_to_server
    )
