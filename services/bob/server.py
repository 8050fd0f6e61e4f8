"""Bob's gRPC service."""

from collections.abc import Iterator

import grpc

from covertlink.services.config import Config
from covertlink.shared.rpc import calls, server
from covertlink.shared.rpc.parts import split
from covertlink.shared.rpc.v1 import bob_pb2, bob_pb2_grpc, channel_pb2_grpc
from covertlink.shared.rpc.v1.link_pb2 import Description
from covertlink.shared.schemes.keys import Key, KeyFile
from covertlink.shared.schemes.registry import SCHEMES, scheme_named
from covertlink.shared.weights.store import Weights


class Bob(bob_pb2_grpc.BobServicer):
    def __init__(self, config: Config) -> None:
        self.weights = Weights(config.weights_dir, config.torch_device())
        self.keys = KeyFile(config.key_path)
        for scheme in SCHEMES.values():  # Bad weights should stop the start, not a job.
            scheme.public_receiver(self.weights)
            scheme.covert_receiver(self.weights, Key.generate())
        self.channel = channel_pb2_grpc.ChannelStub(calls.connect(config.channel_address))

    def describe(self) -> Description:
        return Description(device=str(self.weights.device), key_id=self.keys.read().id)

    @server.streaming
    def Receive(
        self, request: bob_pb2.ReceiveRequest, context: grpc.ServicerContext
    ) -> Iterator[bob_pb2.Recovery]:
        scheme = scheme_named(request.scheme)
        public = scheme.public_receiver(self.weights)
        covert = scheme.covert_receiver(self.weights, self.keys.pinned(request.key_id))
        announced = set(request.announced_chunks)
        for chunk in calls.listen(self.channel, request.ticket, context):
            yield from split(
                bob_pb2.Recovery(chunk=chunk.header.chunk),
                cover=public.decode(chunk),
                cargo=covert.extract(chunk, chunk.header.chunk in announced),
                signal=chunk.signal if request.record else None,
            )


def serve(config: Config) -> None:
    server.serve(
        "Bob", config.address_of("bob"), Bob(config), bob_pb2_grpc.add_BobServicer_to_server
    )
