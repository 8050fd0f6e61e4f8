"""bfloat16 in training, on hardware that has it."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn

from covertlink.shared.weights.precision import fastest_precision


@contextmanager
def mixed_branches(*branches: nn.Module, compiled: bool = False) -> Iterator[None]:
    """Residual branches alone run in mixed precision. A linear path beside them needs float32."""

    def run(forward: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
        with fastest_precision(inputs.device):
            return forward(inputs).float()

    for branch in branches:
        forward = torch.compile(branch.forward, dynamic=False) if compiled else branch.forward
        branch.forward = partial(run, forward)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Mismatch dtype between input and weight")  # RMSNorm
            yield
    finally:
        for branch in branches:
            del branch.forward
