"""The client side: one way to connect, and streams whose errors name the peer."""

import queue
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc
import numpy as np

from covertlink.shared.errors import InputError
from covertlink.shared.link.signal import Gains, Received
from covertlink.shared.rpc import tracing
from covertlink.shared.rpc.freshness import newest
from covertlink.shared.rpc.headers import read_header
from covertlink.shared.rpc.parts import Array, Arrays, join
from covertlink.shared.rpc.tls import Tls
from covertlink.shared.rpc.v1 import channel_pb2, channel_pb2_grpc

MAX_DEADLINE_S = 30 * 86_400.0


class PeerError(RuntimeError):
    """A call to another service failed."""


class PeerRefusal(PeerError):
    """It works, and will not do what was asked."""


def connect(address: str, tls: Tls | None = None) -> grpc.Channel:
    options = {
        # http_proxy would otherwise capture even 127.0.0.1.
        "grpc.enable_http_proxy": 0,
        # The default back-off grows to two minutes; a restarted peer should be found at once.
        "grpc.initial_reconnect_backoff_ms": 200,
        "grpc.max_reconnect_backoff_ms": 1000,
        # A stopped container has no address, and the next lookup would otherwise wait 30 s.
        "grpc.dns_min_time_between_resolutions_ms": 500,
        # A frozen peer fails the call within half a minute, long before its deadline.
        "grpc.keepalive_time_ms": 10_000,
        "grpc.keepalive_timeout_ms": 15_000,
        "grpc.http2.ping_timeout_ms": 15_000,
        "grpc.http2.max_pings_without_data": 0,
    }
    if tls:
        return grpc.secure_channel(address, tls.for_client(), list(options.items()))
    return grpc.insecure_channel(address, list(options.items()))


@contextmanager
def blaming(peer: str) -> Iterator[None]:
    """Turns gRPC's errors into sentences."""
    try:
        yield
    except grpc.RpcError as error:
        causes = {
            grpc.StatusCode.UNAVAILABLE: f"{peer} is not reachable: check that the service runs.",
            grpc.StatusCode.DEADLINE_EXCEEDED: f"{peer} did not answer in time.",
        }
        if error.code() == grpc.StatusCode.INVALID_ARGUMENT:
            raise PeerRefusal(f"{peer}: {error.details()}") from None
        raise PeerError(causes.get(error.code(), f"{peer}: {error.details()}")) from None


class Stream:
    """The replies of a streaming call, and, for a two-way call, a way to send."""

    def __init__(
        self, peer: str, method: Callable[..., Any], timeout_s: float, request: object = None
    ) -> None:
        self.peer = peer
        self._outbox: queue.SimpleQueue[object] = queue.SimpleQueue()
        requests = iter(self._outbox.get, None) if request is None else request
        metadata = [(tracing.KEY, tracing.current_id.get())]
        self._call = method(requests, timeout=min(timeout_s, MAX_DEADLINE_S), metadata=metadata)

    def __iter__(self) -> "Stream":
        return self

    def __next__(self) -> Any:
        with blaming(self.peer):
            return next(self._call)

    def send(self, parts: Iterable[object]) -> None:
        """Never blocks: the caller bounds the backlog by waiting for replies."""
        for part in parts:
            self._outbox.put(part)

    def finish(self) -> None:
        """Says that nothing more will be sent, and waits for the peer to end the call."""
        self._outbox.put(None)
        for _ in self:
            pass

    def cancel(self) -> None:
        self._call.cancel()
        self._outbox.put(None)


def nested(
    context: grpc.ServicerContext, peer: str, method: Callable[..., Any], request: object = None
) -> Stream:
    """A call made on behalf of another. It has the same deadline, and ends when that one does."""
    stream = Stream(peer, method, context.time_remaining(), request)
    if not context.add_callback(stream.cancel):
        stream.cancel()
    return stream


def listen(
    channel: channel_pb2_grpc.ChannelStub,
    ticket: str,
    context: grpc.ServicerContext,
    codecs: Collection[str],
    live: bool = False,
) -> Iterator[Received]:
    """A receiver's chunks, from the channel service."""
    request = channel_pb2.ListenRequest(ticket=ticket)
    messages = join(nested(context, "The channel", channel.Listen, request))
    for message, arrays in newest(messages) if live else messages:
        header = read_header(message.header)
        if header.codec not in codecs:
            raise InputError(f"A chunk's codec is not one of this scheme's: {', '.join(codecs)}.")
        signal = arrays.one("signal", np.float32, (header.geometry.symbols,))
        yield Received(header, signal, message.noise_variance, gains_in(arrays))


def gains_tensor(gains: Gains | None) -> Array | None:
    return None if gains is None else gains.view(np.float32).reshape(-1, 2)


def gains_in(arrays: Arrays) -> Gains | None:
    pairs = arrays.optional("gains")
    return None if pairs is None else pairs.ravel().view(np.complex64)
