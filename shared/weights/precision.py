"""bfloat16, on hardware that has it."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache

import torch
from torch import Tensor, nn

MIXED_DEVICES = {"cuda"}
"""A processor runs trained models in float32, so that its figures hold on any other."""


@cache
def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def fastest_precision(device: torch.device) -> AbstractContextManager[object]:
    """For training, on a processor too."""
    return torch.autocast(device.type, torch.bfloat16) if _has_bfloat16(device) else nullcontext()


def mixed_precision(device: torch.device) -> AbstractContextManager[object]:
    """For trained models."""
    return fastest_precision(device) if device.type in MIXED_DEVICES else nullcontext()


class Branch(nn.Sequential):
    """Layers that correct a linear path. Unlike that path, they can run in mixed precision."""

    def forward(self, input: Tensor) -> Tensor:
        with mixed_precision(input.device):
            for layer in self:
                input = layer(input)
        return input.float() if input.device.type in MIXED_DEVICES else input
