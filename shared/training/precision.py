"""bfloat16 in training, on hardware that has it."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn


def mixed_precision(device: torch.device) -> torch.autocast:
    if device.type == "cuda":
        fast = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        fast = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, fast)


@contextmanager
def mixed_branches(*branches: nn.Module) -> Iterator[None]:
    """Residual branches alone run in mixed precision. A linear path beside them needs float32."""

    def run(forward: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
        with mixed_precision(inputs.device):
            return forward(inputs).float()

    for branch in branches:
        branch.forward = partial(run, branch.forward)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Mismatch dtype between input and weight")  # RMSNorm
            yield
    finally:
        for branch in branches:
            del branch.forward
