"""The gateway's connections to the four services."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any, cast

from covertlink.services.config import Config
from covertlink.shared.detectors.cards import DetectorCard, card_among
from covertlink.shared.rpc.calls import PeerError, PeerRefusal, Stream, blaming
from covertlink.shared.rpc.v1 import (
    alice_pb2_grpc,
    bob_pb2_grpc,
    channel_pb2_grpc,
    link_pb2,
    link_pb2_grpc,
    willie_pb2,
    willie_pb2_grpc,
)

NAMES = {"alice": "Alice", "channel": "The channel", "bob": "Bob", "willie": "Willie"}
ANSWER_S = 5.0
RESTART_S = 20.0
"""How long a job waits for a service that is coming back."""


class PeerGone(PeerError):
    """A service did not come back in time."""


class Peers:
    def __init__(self, config: Config) -> None:
        wires = {role: config.connect(role) for role in NAMES}
        self._nodes = {role: link_pb2_grpc.NodeStub(wire) for role, wire in wires.items()}
        self.alice = alice_pb2_grpc.AliceStub(wires["alice"])
        self.channel = channel_pb2_grpc.ChannelStub(wires["channel"])
        self.bob = bob_pb2_grpc.BobStub(wires["bob"])
        self.willie = willie_pb2_grpc.WillieStub(wires["willie"])
        self.cards: list[DetectorCard] = []

    def describe(self, role: str, wait: bool = False, **about: str) -> link_pb2.Description:
        request = link_pb2.DescribeRequest(**about)
        return cast(link_pb2.Description, _ask(role, self._nodes[role].Describe, request, wait))

    def offer(self, scheme: str, codec: str, wait: bool = True) -> link_pb2.Description:
        """Alice's, for one scheme and codec. She refuses if she lacks the weights."""
        return self.describe("alice", wait, scheme=scheme, codec=codec)

    def check_offer(self, scheme: str, codec: str) -> None:
        """While Alice is away nothing is refused: the job waits for her."""
        try:
            self.offer(scheme, codec, wait=False)
        except PeerError as error:
            if isinstance(error, PeerRefusal):
                raise

    def detectors(self) -> list[DetectorCard]:
        reply = _ask("willie", self.willie.ListDetectors, willie_pb2.ListDetectorsRequest(), True)
        self.cards = [DetectorCard.model_validate_json(card) for card in reply.cards]
        return self.cards

    def remembered_detector(self, scheme: str, name: str) -> DetectorCard:
        """Asks Willie only about an unknown name: a call would start his clock on Alice's work."""
        known = (card for card in self.cards if (card.scheme, card.name) == (scheme, name))
        return next(known, None) or self.detector(scheme, name)

    def detector(self, scheme: str, name: str) -> DetectorCard:
        return card_among(self.detectors(), scheme, name)


def _ask(role: str, method: Callable[..., Any], request: object, wait: bool) -> Any:
    """With `wait`, it outlasts a restart."""
    started = time.monotonic()
    while True:
        try:
            with blaming(NAMES[role]):
                return method(request, timeout=RESTART_S if wait else ANSWER_S)
        except PeerError as error:
            if isinstance(error, PeerRefusal) or not wait:
                raise
            if time.monotonic() - started > RESTART_S:
                raise PeerGone(str(error)) from None
        time.sleep(0.2)


class Calls:
    """One job's streaming calls. Cancelling ends them all, which stops every service's work."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._streams: list[Stream] = []
        self.cancelled = False

    def start(
        self, role: str, method: Callable[..., Any], timeout_s: float, request: object = None
    ) -> Stream:
        with self._lock:
            self.check()
            self._streams.append(Stream(NAMES[role], method, timeout_s, request))
            return self._streams[-1]

    def check(self) -> None:
        if self.cancelled:
            raise CancelledError

    def cancel(self) -> None:
        with self._lock:
            self.cancelled = True
            for stream in self._streams:
                stream.cancel()
