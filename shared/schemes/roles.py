"""The three objects that make a scheme. They hold no network code."""

from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from covertlink.shared.link.signal import Header, Received, Sent
from covertlink.shared.media.reading import Frames

if TYPE_CHECKING:
    from covertlink.shared.schemes.keys import Key
    from covertlink.shared.weights.store import Weights

Cargo = list[NDArray[np.uint8]]
"""What one chunk hides, in the scheme's own terms. It is empty for a public chunk."""


class Sender(Protocol):
    models: str
    """A hash of its weights, which tells whether a detector was trained against them."""

    def __init__(self, weights: "Weights", key: "Key | None") -> None: ...

    def send(self, header: Header, cover: Frames, cargo: Cargo) -> Sent:
        """`cover` has the header's padded shape. The header comes back with its scale and salt."""


class PublicReceiver(Protocol):
    def __init__(self, weights: "Weights") -> None: ...

    def decode(self, received: Received) -> Frames:
        """The cover, in the header's padded shape."""


class CovertReceiver(Protocol):
    def __init__(self, weights: "Weights", key: "Key | None") -> None: ...

    def extract(self, received: Received) -> Cargo:
        """What the chunk hides, found from the signal alone."""
