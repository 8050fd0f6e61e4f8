"""A session's calls to the four services."""

from collections.abc import Sequence
from functools import cache

from covertlink.services.gateway import telemetry
from covertlink.services.gateway.live.ledger import Ledger
from covertlink.services.gateway.peers import ANSWER_S, Calls, Peers
from covertlink.services.gateway.remote_link import tap_message
from covertlink.shared.experiments.link import Order, Tap
from covertlink.shared.link.signal import Header
from covertlink.shared.rpc.calls import MAX_DEADLINE_S, blaming
from covertlink.shared.rpc.headers import header_message
from covertlink.shared.rpc.parts import join, split
from covertlink.shared.rpc.v1 import alice_pb2, bob_pb2, channel_pb2, willie_pb2
from covertlink.shared.schemes.registry import SCHEMES

ALICES_BACKLOG = 3


class LiveLink:
    """Making one starts Alice's clock. The three `hear` methods each need a thread."""

    def __init__(
        self,
        peers: Peers,
        calls: Calls,
        header: Header,
        taps: Sequence[Tap],
        detectors: Sequence[str],
    ) -> None:
        self.peers, self.ledger, scheme = peers, Ledger(header.geometry.chunk_s), header.scheme
        self.models = cache(lambda codec: peers.offer(scheme, codec).models[scheme])
        alice = peers.offer(scheme, header.codec)
        key_id = alice.key_id if SCHEMES[scheme].uses_key else ""
        self._snrs_db, self._ordered, self._answered = [tap.snr_db for tap in taps], 0, 0

        wanted = channel_pb2.OpenRequest(taps=map(tap_message, taps), live=True)
        self._tickets = next(calls.start("channel", peers.channel.Open, MAX_DEADLINE_S, wanted))
        bobs, willies = self._tickets.listeners
        self._bob = calls.start("bob", peers.bob.Follow, MAX_DEADLINE_S)
        self._bob.send([bob_pb2.ReceiveRequest(ticket=bobs, scheme=scheme, key_id=key_id)])
        watch = willie_pb2.ObserveRequest(
            ticket=willies, scheme=scheme, detectors=detectors, live=True
        )
        self._willie = calls.start("willie", peers.willie.Observe, MAX_DEADLINE_S, watch)
        self._alice = calls.start("alice", peers.alice.Broadcast, MAX_DEADLINE_S)
        opener = alice_pb2.Order(
            ticket=self._tickets.sender, key_id=key_id, header=header_message(header)
        )
        self._alice.send([opener])
        next(self._alice)

    @property
    def is_busy(self) -> bool:
        """Only Alice counts. How far behind Bob is depends on the secret."""
        return self._ordered - self._answered >= ALICES_BACKLOG

    def tune(self, chunk: int, snrs_db: list[float]) -> None:
        if snrs_db != self._snrs_db:
            self._snrs_db = snrs_db
            request = channel_pb2.TuneRequest(
                ticket=self._tickets.tuner, from_chunk=chunk, snrs_db=snrs_db
            )
            with blaming("The channel"):
                self.peers.channel.Tune(request, timeout=ANSWER_S)

    def send(self, order: Order, hidden: bool, announce: bool) -> None:
        if announce:
            self._bob.send([bob_pb2.ReceiveRequest(announced_chunks=[order.header.chunk] * hidden)])
        message = alice_pb2.Order(header=header_message(order.header), decoy=not hidden)
        self._ordered += 1
        self._alice.send(split(message, cover=order.cover, cargo=order.cargo))

    def hear_alice(self) -> None:
        for report in self._alice:
            self._answered += 1
            self.ledger.report("alice", report.header.chunk, sent=not report.dropped)
            if not report.dropped:
                telemetry.worked(alice=report.busy_s, channel=report.channel_busy_s)

    def hear_bob(self) -> None:
        for message, arrays in join(self._bob):
            self.ledger.report("bob", message.chunk, bob=arrays)
            telemetry.worked(bob=message.busy_s)

    def hear_willie(self) -> None:
        for message, arrays in join(self._willie):
            self.ledger.report("willie", message.chunk, willie=arrays, scores=[*message.scores])
            telemetry.worked(willie=message.busy_s)
