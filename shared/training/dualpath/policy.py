"""The select-or-skip policies of the two paths (equations 9 to 12)."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from covertlink.shared.schemes.dualpath.encoder import EXPLICIT, STEGO
from covertlink.shared.schemes.dualpath.resnet import BLOCKS


class Policy(nn.Module):
    """Logits for skipping and executing each block: (2 paths, 16, 2)."""

    def __init__(self, bias: float) -> None:
        super().__init__()
        self.logits = nn.Parameter(torch.tensor([0, bias]).float().repeat(2, BLOCKS, 1))

    @property
    def probabilities(self) -> Tensor:
        """(2, 16): of executing."""
        return self.logits.detach().softmax(-1)[..., 1].cpu()

    def soft_gates(self, temperature: float, rng: np.random.Generator) -> Tensor:
        """Gumbel-Softmax, equation 10."""
        return (self._perturbed(rng) / temperature).softmax(-1)[..., 1]

    def hard_gates(self, rng: np.random.Generator | None) -> Tensor:
        """A sampled architecture or, without a generator, the likeliest (equation 11).

        Equal paths would hide nothing, so then the gate that was least decided is flipped.
        """
        logits = self.logits if rng is None else self._perturbed(rng)
        margins = logits.detach().diff()[..., 0].cpu()
        gates = margins >= 0
        if gates[EXPLICIT].equal(gates[STEGO]):
            gates.view(-1)[margins.abs().argmin()] ^= True
        return gates

    def divergence(self) -> Tensor:
        """KL(Stego ‖ Explicit), summed over the blocks with weights (L − l)/L."""
        log = self.logits.log_softmax(-1)
        each = F.kl_div(log[EXPLICIT], log[STEGO], reduction="none", log_target=True).sum(-1)
        return each @ (1 - torch.arange(1, BLOCKS + 1).to(each) / BLOCKS)

    def _perturbed(self, rng: np.random.Generator) -> Tensor:
        return self.logits + torch.from_numpy(rng.gumbel(size=self.logits.shape)).to(self.logits)
