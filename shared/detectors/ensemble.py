"""Several detectors as one."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from covertlink.shared.detectors import plants
from covertlink.shared.detectors.base import Detector, Labels
from covertlink.shared.link.signal import Received

RIDGE = 1e-3


class Ensemble(nn.Module):
    """A weighted sum of its members' scores. A single detector is an ensemble of one."""

    plants = (plants.pattern,)
    weight: Tensor

    def __init__(self, members: dict[str, Detector]) -> None:
        super().__init__()
        self.members = members
        self.parts = nn.ModuleDict(members)
        self.register_buffer("weight", torch.ones(len(members), dtype=torch.float64))

    def fit(self, scores: NDArray[np.float64], labels: Labels) -> None:
        """Logistic regression with no negative weights, on clips that the members never saw."""
        from scipy.optimize import minimize  # Slow to import; scoring needs none.

        if len(self.members) == 1:
            return
        spread = scores.std(0) + 1e-9
        standard, sign = (scores - scores.mean(0)) / spread, np.where(labels, -1, 1)

        def loss(theta: NDArray[np.float64]) -> float:
            errors = np.logaddexp(0, sign * (standard @ theta[1:] + theta[0]))
            return float(
                errors[labels].mean() + errors[~labels].mean() + RIDGE * theta[1:] @ theta[1:]
            )

        # The floor keeps the scores from all being equal when no member sees anything.
        bounds = [(None, None)] + [(1e-3, None)] * len(self.members)
        weight = minimize(loss, np.full(len(bounds), 0.5), bounds=bounds).x[1:]
        self.weight.copy_(torch.from_numpy(weight / spread))

    def combine(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        """(chunks, members) to (chunks,)."""
        combined: NDArray[np.float64] = scores @ self.weight.cpu().numpy()
        return combined

    def score(self, chunk: Received) -> float:
        return float(
            self.combine(np.array([[part.score(chunk) for part in self.members.values()]]))[0]
        )
