"""An open link: what each receiver's channel does to the sender's chunks."""

import time
from collections import deque
from collections.abc import Sequence

from covertlink.services.channel.taps import HeldTap, LiveTap, Tap
from covertlink.shared.errors import InputError
from covertlink.shared.link.channel import Channel
from covertlink.shared.link.signal import Symbols
from covertlink.shared.link.snr import MIN_SNR_DB, NOISELESS_SNR_DB, noise_variance
from covertlink.shared.rpc.calls import gains_tensor
from covertlink.shared.rpc.parts import split
from covertlink.shared.rpc.v1 import channel_pb2, link_pb2

MAX_TAPS = 16
MAX_TUNINGS = 1000


class OpenLink:
    def __init__(self, request: channel_pb2.OpenRequest) -> None:
        if not 1 <= len(request.taps) <= MAX_TAPS:
            raise InputError(f"A link has 1 to {MAX_TAPS} taps.")
        self.live, self._expected = request.live, 0
        self.taps = [
            HeldTap() if t.hold else LiveTap() if self.live else Tap() for t in request.taps
        ]
        self._channels = [
            Channel(_checked(t.snr_db), t.seed if t.HasField("seed") else None, t.channel or "awgn")
            for t in request.taps
        ]
        self._tunings = deque[tuple[int, list[float]]](maxlen=MAX_TUNINGS)

    def tune(self, from_chunk: int, snrs_db: Sequence[float]) -> None:
        if len(snrs_db) != len(self.taps):
            raise InputError(f"Give one SNR for each of the {len(self.taps)} taps.")
        self._tunings.append((from_chunk, [noise_variance(_checked(x)) for x in snrs_db]))

    def carry(self, header: link_pb2.Header, signal: Symbols) -> float:
        """Returns the seconds that it worked, which leave out any wait for a listener."""
        skipped = self.live and header.chunk > self._expected
        if header.chunk not in (0, self._expected) and not skipped:
            raise InputError(f"Chunk {header.chunk} came in place of {self._expected}.")
        self._expected, started = header.chunk + 1, time.monotonic()
        while self._tunings and self._tunings[0][0] <= header.chunk:
            for channel, variance in zip(self._channels, self._tunings.popleft()[1], strict=True):
                channel.noise_variance = variance
        copies = [(channel.noise_variance, *channel(signal)) for channel in self._channels]
        busy_s = time.monotonic() - started
        for tap, (variance, noisy, gains) in zip(self.taps, copies, strict=True):
            message = channel_pb2.Signal(header=header, noise_variance=variance)
            tap.put(split(message, signal=noisy, gains=gains_tensor(gains)))
        return busy_s

    def end(self, fault: str | None) -> None:
        for tap in self.taps:
            tap.end(fault)


def _checked(snr_db: float) -> float:
    if not MIN_SNR_DB <= snr_db <= NOISELESS_SNR_DB:
        raise InputError(f"An SNR must be from {MIN_SNR_DB:g} to {NOISELESS_SNR_DB:g} dB.")
    return snr_db
