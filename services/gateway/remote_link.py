"""A transmission's link, through the four services."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from covertlink.services.gateway import telemetry
from covertlink.services.gateway.peers import Calls, Peers
from covertlink.shared.detectors.cards import DetectorCard
from covertlink.shared.experiments.link import Dispatch, Order, Recovery, Sighting, Tap
from covertlink.shared.rpc.calls import PeerError, gains_in
from covertlink.shared.rpc.headers import header_message, read_header
from covertlink.shared.rpc.parts import join, split
from covertlink.shared.rpc.v1 import alice_pb2, bob_pb2, channel_pb2, willie_pb2
from covertlink.shared.schemes.registry import SCHEMES

WINDOW = 3
"""Chunks under way at once: enough to keep Alice, Bob and the gateway busy."""


def deadline_s(symbols: int) -> float:
    """For that many symbols in all: about a hundred times what two cores need."""
    return 300 + symbols / 3000


def tap_message(tap: Tap, hold: bool = False) -> channel_pb2.Tap:
    return channel_pb2.Tap(snr_db=tap.snr_db, seed=tap.seed, channel=tap.channel, hold=hold)


class RemoteLink:
    def __init__(
        self, peers: Peers, calls: Calls, scheme: str, codec: str, record: bool, timeout_s: float
    ) -> None:
        self.peers, self.calls, self.timeout_s = peers, calls, timeout_s
        self.scheme, self.record = scheme, record
        self._alice = peers.offer(scheme, codec)
        for role in ("channel", "bob"):  # Willie hears nothing until those three have finished.
            peers.describe(role, wait=True)
        self._key_id = self._alice.key_id if SCHEMES[scheme].uses_key else ""
        self.tickets = channel_pb2.Tickets()
        """Willie's is the last of the listeners'."""

    def models(self, codec: str) -> str:
        return self.peers.offer(self.scheme, codec).models[self.scheme]

    def classes(self) -> Sequence[str]:
        return self._alice.classes[self.scheme].names

    def detector_card(self, name: str) -> DetectorCard:
        return self.peers.detector(self.scheme, name)

    def open(self, willie: Tap, bob: Tap | None = None) -> None:
        taps = [tap_message(tap, hold=tap is willie) for tap in (bob, willie) if tap]
        request = channel_pb2.OpenRequest(taps=taps)
        self.tickets = next(
            self.calls.start("channel", self.peers.channel.Open, self.timeout_s, request)
        )

    def dispatch(self, orders: Iterable[Order]) -> Iterator[Dispatch]:
        """Gives Alice the orders, a few ahead of the reports that have been taken."""
        alice = self.calls.start("alice", self.peers.alice.Transmit, self.timeout_s)
        reports, waiting = join(alice), deque[Order]()

        def report() -> Dispatch:
            if (reply := next(reports, None)) is None:
                raise PeerError("Alice's reports ended early.")
            message, arrays = reply
            telemetry.worked(alice=message.busy_s, channel=message.channel_busy_s)
            telemetry.FRAMES.labels(self.scheme).inc(len(waiting[0].cover))
            cosine = message.cosine if message.HasField("cosine") else None
            figures = read_header(message.header), cosine, message.power
            return Dispatch(waiting.popleft(), *figures, arrays.optional("signal"))

        for order in orders:
            message = alice_pb2.Order(
                ticket=self.tickets.sender,
                key_id=self._key_id,
                header=header_message(order.header),
                record=self.record,
            )
            alice.send(split(message, cover=order.cover, cargo=order.cargo))
            waiting.append(order)
            if len(waiting) >= WINDOW:
                yield report()
        while waiting:
            yield report()
        alice.finish()

    def to_bob(
        self, orders: Iterable[Order], bob: Tap, willie: Tap, announced: Sequence[int]
    ) -> Iterator[tuple[Dispatch, Recovery]]:
        self.open(willie, bob)
        request = bob_pb2.ReceiveRequest(
            ticket=self.tickets.listeners[0],
            scheme=self.scheme,
            key_id=self._key_id,
            record=self.record,
            announced_chunks=announced,
        )
        recoveries = join(self.calls.start("bob", self.peers.bob.Receive, self.timeout_s, request))
        for sent in self.dispatch(orders):
            if (recovery := next(recoveries, None)) is None:
                raise PeerError("Bob's chunks ended early.")
            message, arrays = recovery
            telemetry.worked(bob=message.busy_s)
            shape = sent.order.cover.shape[: 3 if self.classes() else 4]
            cover = arrays.one("cover", np.uint8, shape)
            recorded = arrays.optional("signal"), gains_in(arrays)
            yield sent, Recovery(cover, arrays.all("cargo"), *recorded)
        if next(recoveries, None):
            raise PeerError("Bob returned more chunks than were sent.")

    def to_willie(self, detectors: Sequence[str]) -> Iterator[Sighting]:
        request = willie_pb2.ObserveRequest(
            ticket=self.tickets.listeners[-1],
            scheme=self.scheme,
            detectors=detectors,
            record=self.record,
        )
        stream = self.calls.start("willie", self.peers.willie.Observe, self.timeout_s, request)
        for message, arrays in join(stream):
            scores = list(zip(message.scores, message.pooled_scores, strict=True))
            telemetry.worked(willie=message.busy_s)
            recorded = arrays.optional("signal"), gains_in(arrays)
            yield Sighting(arrays.all("cover")[0], scores, *recorded)
