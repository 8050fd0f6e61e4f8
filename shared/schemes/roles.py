"""The three objects that make a scheme. They hold no network code."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from covertlink.shared.link.signal import Header, Received, Sent
from covertlink.shared.media.reading import Frames
from covertlink.shared.provenance import fingerprint, plugin_code

if TYPE_CHECKING:
    from covertlink.shared.schemes.keys import Key
    from covertlink.shared.weights.store import Weights

Cargo = list[NDArray[Any]]
"""What one chunk hides, as uint8 or float32 arrays. It is empty for a public chunk."""


class Sender(ABC):
    classes: tuple[str, ...] = ()
    """The names of the classes, for a scheme whose public task is segmentation."""

    def __init__(self, weights: "Weights", key: "Key | None" = None) -> None:
        self.weights, self.key = weights, key

    def models(self, codec: str) -> str:
        """A hash of all that its signal depends on. Detectors and sweeps are tied to it.

        By default that is its source and the weights folder. Add any file that it reads elsewhere.
        """
        return fingerprint(plugin_code(type(self).__module__), self.weights.whole_fingerprint())

    @abstractmethod
    def encode(self, header: Header, cover: Frames) -> Any:
        """The work that is the same whatever the cargo. `cover` has the header's padded shape."""

    @abstractmethod
    def hide(self, header: Header, encoded: Any, cargo: Cargo) -> Sent:
        """The header comes back with its scale and salt. `encoded` must be left as it is."""

    def send(self, header: Header, cover: Frames, cargo: Cargo) -> Sent:
        return self.hide(header, self.encode(header, cover), cargo)


class PublicReceiver(ABC):
    def __init__(self, weights: "Weights") -> None:
        self.weights = weights

    @abstractmethod
    def decode(self, received: Received) -> Frames:
        """The cover in the header's padded shape; or, without the last axis, its classes."""


class CovertReceiver(ABC):
    def __init__(self, weights: "Weights", key: "Key | None" = None) -> None:
        self.weights, self.key = weights, key

    @abstractmethod
    def extract(self, received: Received, announced: bool = False) -> Cargo:
        """What the chunk hides. `announced`: Bob was told out of band that it hides something."""
