"""The path from Alice to the two receivers, as the one who runs a transmission sees it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from covertlink.shared.detectors.cards import DetectorCard
from covertlink.shared.link.signal import Gains, Header, Symbols
from covertlink.shared.media.reading import Frames
from covertlink.shared.schemes.roles import Cargo


@dataclass(frozen=True)
class Order:
    """One chunk for Alice to send."""

    header: Header
    cover: Frames
    cargo: Cargo


@dataclass(frozen=True)
class Tap:
    """One receiver's channel."""

    snr_db: float
    seed: int | None
    channel: str = "awgn"


@dataclass(frozen=True)
class Dispatch:
    """Alice's report on a chunk. Signals, here and below, may be None unless recording."""

    order: Order
    header: Header
    """As it was sent, with its scale and salt."""
    cosine: float | None
    power: float
    signal: Symbols | None


@dataclass(frozen=True)
class Recovery:
    cover: Frames
    cargo: Cargo
    signal: Symbols | None
    gains: Gains | None


@dataclass(frozen=True)
class Sighting:
    cover: Frames | None
    scores: Sequence[tuple[float, float]]
    """For each detector: this chunk's score, and the pooled score so far."""
    signal: Symbols | None
    gains: Gains | None


class Link(Protocol):
    """Serves one transmission, through the services or within this process."""

    def models(self, codec: str) -> str:
        """The hash of Alice's weights."""

    def classes(self) -> Sequence[str]:
        """Those of her segmentation, if that is what she sends."""

    def detector_card(self, name: str) -> DetectorCard: ...

    def to_bob(
        self, orders: Iterable[Order], bob: Tap, willie: Tap, announced: Sequence[int]
    ) -> Iterator[tuple[Dispatch, Recovery]]:
        """Sends every chunk. Willie's copy is held back, so that its timing tells him nothing.

        Bob alone is told that the `announced` chunks hide something.
        """

    def to_willie(self, detectors: Sequence[str]) -> Iterator[Sighting]:
        """Releases Willie's copy."""
