"""The kinds of detector, by name."""

from typing import TYPE_CHECKING

from covertlink.shared.plugins import Registry

if TYPE_CHECKING:
    from covertlink.shared.detectors.base import Detector

DETECTORS: "Registry[type[Detector]]" = Registry(
    "detector",
    {
        "energy": "covertlink.shared.detectors.classical:Energy",
        "similarity": "covertlink.shared.detectors.classical:Similarity",
        "moments": "covertlink.shared.detectors.classical:Moments",
        "lowbits": "covertlink.shared.detectors.classical:LowBits",
        "conv1d": "covertlink.shared.detectors.neural:Conv1d",
        "r3d": "covertlink.shared.detectors.neural:R3D",
    },
)
ENSEMBLE = "ensemble"
BUILT_IN_KINDS = (*DETECTORS.built_in, ENSEMBLE)


def members_of(kind: str) -> list[str]:
    """The ensemble has the built-in kinds alone, so that installing a plug-in changes no figure."""
    return list(DETECTORS.built_in) if kind == ENSEMBLE else [DETECTORS.checked(kind)]
