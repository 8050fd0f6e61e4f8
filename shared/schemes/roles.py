"""The three objects that make a scheme. They hold no network code."""

from typing import TYPE_CHECKING, Any, Protocol

from numpy.typing import NDArray

from covertlink.shared.link.signal import Header, Received, Sent
from covertlink.shared.media.reading import Frames

if TYPE_CHECKING:
    from covertlink.shared.schemes.keys import Key
    from covertlink.shared.weights.store import Weights

Cargo = list[NDArray[Any]]
"""What one chunk hides, in the scheme's own terms. It is empty for a public chunk."""


class Sender(Protocol):
    models: str
    """A hash of its weights, which tells whether a detector was trained against them."""
    classes: tuple[str, ...]
    """The names of the classes, for a scheme whose public task is segmentation."""

    def __init__(self, weights: "Weights", key: "Key | None") -> None: ...

    def send(self, header: Header, cover: Frames, cargo: Cargo) -> Sent:
        """`cover` has the header's padded shape. The header comes back with its scale and salt."""


class PublicReceiver(Protocol):
    def __init__(self, weights: "Weights") -> None: ...

    def decode(self, received: Received) -> Frames:
        """The cover in the header's padded shape; or, without the last axis, its classes."""


class CovertReceiver(Protocol):
    def __init__(self, weights: "Weights", key: "Key | None") -> None: ...

    def extract(self, received: Received, announced: bool = False) -> Cargo:
        """What the chunk hides. `announced`: Bob was told out of band that it hides something."""
