"""The gateway's connections to the four services."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

from covertlink.services.config import Config
from covertlink.shared.detectors.cards import DetectorCard
from covertlink.shared.errors import InputError
from covertlink.shared.rpc.calls import Stream, blaming, connect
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


class Peers:
    def __init__(self, config: Config) -> None:
        wires = {role: connect(getattr(config, f"{role}_address")) for role in NAMES}
        self._nodes = {role: link_pb2_grpc.NodeStub(wire) for role, wire in wires.items()}
        self.alice = alice_pb2_grpc.AliceStub(wires["alice"])
        self.channel = channel_pb2_grpc.ChannelStub(wires["channel"])
        self.bob = bob_pb2_grpc.BobStub(wires["bob"])
        self.willie = willie_pb2_grpc.WillieStub(wires["willie"])
        self._cards: list[DetectorCard] = []

    def describe(self, role: str, wait: bool = False) -> link_pb2.Description:
        with blaming(NAMES[role]):
            description: link_pb2.Description = self._nodes[role].Describe(
                link_pb2.DescribeRequest(),
                timeout=RESTART_S if wait else ANSWER_S,
                wait_for_ready=wait,
            )
        return description

    def detectors(self) -> list[DetectorCard]:
        with blaming("Willie"):
            reply = self.willie.ListDetectors(
                willie_pb2.ListDetectorsRequest(), timeout=RESTART_S, wait_for_ready=True
            )
        self._cards = [DetectorCard.model_validate_json(card) for card in reply.cards]
        return self._cards

    def remembered_detector(self, scheme: str, name: str) -> DetectorCard:
        """Asks Willie only about an unknown name: a call would start his clock on Alice's work."""
        known = (card for card in self._cards if (card.scheme, card.name) == (scheme, name))
        return next(known, None) or self.detector(scheme, name)

    def detector(self, scheme: str, name: str) -> DetectorCard:
        cards = {card.name: card for card in self.detectors() if card.scheme == scheme}
        if name not in cards:
            raise InputError(f"{scheme} has no detector '{name}': choose from {', '.join(cards)}.")
        return cards[name]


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
