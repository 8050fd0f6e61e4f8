"""Bob's gRPC service."""

import threading
import time
from collections import deque
from collections.abc import Container, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import grpc

from covertlink.services.config import Config
from covertlink.shared.rpc import calls, server
from covertlink.shared.rpc.parts import split
from covertlink.shared.rpc.v1 import bob_pb2, bob_pb2_grpc, channel_pb2_grpc
from covertlink.shared.rpc.v1.link_pb2 import DescribeRequest, Description
from covertlink.shared.schemes.keys import Key, KeyFile
from covertlink.shared.schemes.registry import SCHEMES
from covertlink.shared.weights.store import Weights

REMEMBERED_ANNOUNCEMENTS = 1000


class Bob(bob_pb2_grpc.BobServicer):
    def __init__(self, config: Config) -> None:
        self.weights = Weights(config.weights_dir, config.torch_device())
        self.keys = KeyFile(config.key_path)
        for name in SCHEMES.built_in:  # Bad weights should stop the start, not a job.
            SCHEMES[name].public_receiver(self.weights)
            SCHEMES[name].covert_receiver(self.weights, Key.generate())
        self.channel = channel_pb2_grpc.ChannelStub(config.connect("channel"))

    def describe(self, request: DescribeRequest) -> Description:
        return Description(device=self.weights.device.type, key_id=self.keys.read().id)

    @server.streaming
    def Receive(
        self, request: bob_pb2.ReceiveRequest, context: grpc.ServicerContext
    ) -> Iterator[bob_pb2.Recovery]:
        return self._recover(request, set(request.announced_chunks), context, live=False)

    @server.streaming
    def Follow(
        self, requests: Iterator[bob_pb2.ReceiveRequest], context: grpc.ServicerContext
    ) -> Iterator[bob_pb2.Recovery]:
        first = next(requests, bob_pb2.ReceiveRequest())
        announced = deque(first.announced_chunks, REMEMBERED_ANNOUNCEMENTS)

        def take_announcements() -> None:
            with suppress(grpc.RpcError):
                for request in requests:
                    announced.extend(request.announced_chunks)

        threading.Thread(target=take_announcements, daemon=True).start()
        return self._recover(first, announced, context, live=True)

    def _recover(
        self,
        request: bob_pb2.ReceiveRequest,
        announced: Container[int],
        context: grpc.ServicerContext,
        live: bool,
    ) -> Iterator[bob_pb2.Recovery]:
        scheme = SCHEMES[request.scheme]
        public = scheme.public_receiver(self.weights)
        covert = scheme.covert_receiver(self.weights, self.keys.pinned(request.key_id))
        with ThreadPoolExecutor(1) as beside:
            for chunk in calls.listen(self.channel, request.ticket, context, scheme.codecs, live):
                index, started = chunk.header.chunk, time.monotonic()
                extracting = beside.submit(covert.extract, chunk, index in announced)
                cover, cargo = public.decode(chunk), extracting.result()
                yield from split(
                    bob_pb2.Recovery(chunk=index, busy_s=time.monotonic() - started),
                    cover=cover,
                    cargo=cargo,
                    signal=chunk.signal if request.record else None,
                    gains=calls.gains_tensor(chunk.gains) if request.record else None,
                )


def serve(config: Config) -> None:
    register = bob_pb2_grpc.add_BobServicer_to_server
    server.serve("Bob", config.address_of("bob"), Bob(config), register, config.tls())
