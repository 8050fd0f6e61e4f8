"""A bank of orthonormal bases, and the choice of one, and of a length, for each block.

Details are (N, blocks, components): what is left of each block after its three base components.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from covertlink.shared.weights.precision import mixed_precision

LENGTHS = (0, 2, 4, 7, 10, 14, 19, 25, 32, 40, 49, 60, 73, 88, 106, 128)
"""The numbers of symbols that a block's detail may get."""
LONGEST = LENGTHS[-1]
SHORT_LEVELS = 9
"""Every basis is tried at these first lengths, and only the `FINALISTS` at the others."""
FINALISTS = 5
LEADING = 128
"""That first trial reads only these components, which hold nearly all that the bases lead with."""
LOG_PRICES = -11.0, 1.0
PRICE_STEPS = 255


class Plan(NamedTuple):
    """The side information. It is all integers, so both ends derive the same allocation."""

    basis: Tensor
    """(N, blocks)."""
    level: Tensor
    """(N, blocks): indices into `LENGTHS`."""
    price_step: Tensor
    """(N,): the squared error that a symbol must save to be sent, on a logarithmic scale."""

    @property
    def price(self) -> Tensor:
        """(N, 1, 1)."""
        low, high = LOG_PRICES
        return (low + (high - low) / PRICE_STEPS * self.price_step.view(-1, 1, 1)).exp()


def times_own(rows: Tensor, choices: Tensor, matrices: Tensor) -> Tensor:
    """Multiplies each of the (…, a) rows by its choices among the (bases, a, b) matrices.

    `choices` is (…) or (…, several), and the result has its shape and b.
    """
    rows, order = rows.flatten(0, -2), choices.flatten().argsort()
    counts = choices.flatten().bincount(minlength=len(matrices)).tolist()
    groups = (order // (len(order) // len(rows))).split(counts)
    products = torch.cat(
        [rows.index_select(0, group) @ m for group, m in zip(groups, matrices, strict=True)]
    )
    return products.index_select(0, order.argsort()).view(*choices.shape, -1)


class Bank(nn.Module):
    bases: Tensor
    """(bases, components, 128): each has its most useful direction first."""
    sent: Tensor
    """(levels, 128): 1 for the directions that each level sends."""
    lengths: Tensor

    def __init__(self, bases: int, components: int) -> None:
        super().__init__()
        lengths = torch.tensor(LENGTHS)
        self.register_buffer("bases", torch.zeros(bases, components, LONGEST))
        self.register_buffer("lengths", lengths, persistent=False)
        sent = (torch.arange(LONGEST) < lengths[:, None]).float()
        self.register_buffer("sent", sent, persistent=False)

    def analyse(self, details: Tensor, plan: Plan) -> Tensor:
        """To (N, blocks, 128) coefficients, sent or not."""
        return times_own(details, plan.basis, self.bases)

    def synthesise(self, coefficients: Tensor, plan: Plan) -> Tensor:
        return times_own(coefficients, plan.basis, self.bases.mT)

    def plan(self, details: Tensor, budget: Tensor) -> Plan:
        """Keeps the most energy within (N,) symbols, by bisecting on the price of a symbol."""
        pieces = [self._best(rows) for rows in details.flatten(0, 1).split(1200)]
        kept, bases = (torch.cat(p).view(*details.shape[:2], -1) for p in zip(*pieces, strict=True))
        low, high = (details.new_full((len(details), 1, 1), edge) for edge in LOG_PRICES)

        def levels(log_price: Tensor) -> Tensor:
            return (kept - log_price.exp() * self.lengths).max(-1).indices

        high = high + 9  # No block has energy enough to pay this.
        for _ in range(14):
            middle = (low + high) / 2
            over = (self.lengths[levels(middle)].sum(1) > budget).view(-1, 1, 1)
            low, high = torch.where(over, middle, low), torch.where(over, high, middle)
        level, dearer = levels(low), levels(high)
        # Equal blocks flip at the same price. The first of them get what is left.
        left = budget - self.lengths[dearer].sum(1)
        extra = (self.lengths[level] - self.lengths[dearer]).cumsum(1)
        level = torch.where(extra <= left[:, None], level, dearer)
        step = (high.flatten() - LOG_PRICES[0]) / (LOG_PRICES[1] - LOG_PRICES[0]) * PRICE_STEPS
        basis = bases.gather(-1, level[..., None])[..., 0]
        return Plan(basis, level, step.round().clamp(0, PRICE_STEPS).long())

    def _best(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """For each row and level: the most energy that a basis keeps, and which basis that is."""
        short = LENGTHS[SHORT_LEVELS - 1]
        with mixed_precision(rows.device):
            first = rows[:, :LEADING] @ self.bases[:, :LEADING, :short].transpose(0, 1).flatten(1)
        squares = first.float().square_().view(len(rows), -1, short)
        energy = squares @ self.sent[:SHORT_LEVELS, :short].T
        finalists = energy[..., -1].topk(min(FINALISTS, len(self.bases))).indices
        longer = times_own(rows, finalists, self.bases).square_() @ self.sent[SHORT_LEVELS:].T
        (low, low_bases), (high, winners) = energy.max(1), longer.max(1)
        return torch.cat([low, high], 1), torch.cat([low_bases, finalists.gather(1, winners)], 1)
