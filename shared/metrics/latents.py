"""How far a covert signal lies from the public one (SemCovert's table II)."""

import numpy as np
from numpy.typing import NDArray


def distances(covert: NDArray[np.floating], public: NDArray[np.floating]) -> dict[str, float]:
    """The Wasserstein distance is between the two sets of symbol values."""
    return {
        "mse": float(np.square(covert - public).mean()),
        "cosine": float(covert @ public / (np.linalg.norm(covert) * np.linalg.norm(public) or 1)),
        "wasserstein": float(np.abs(np.sort(covert) - np.sort(public)).mean()),
    }
