"""bfloat16, on hardware that has it."""

from contextlib import nullcontext
from functools import cache

import torch
from torch import Tensor, nn

MIXED_DEVICES = {"cuda"}
"""A processor runs trained models in float32, so that its figures hold on any other."""


@cache
def _has_bfloat16(kind: str) -> bool:
    if kind == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, _has_bfloat16(device.type))


class Branch(nn.Sequential):
    """Layers that correct a linear path. Unlike that path, they can run in mixed precision."""

    def forward(self, input: Tensor) -> Tensor:
        mixed = input.device.type in MIXED_DEVICES
        with mixed_precision(input.device) if mixed else nullcontext():
            for layer in self:
                input = layer(input)
        return input.float() if mixed else input
