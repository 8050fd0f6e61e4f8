"""The processes that torchrun starts. Without it there is one, and these do nothing."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import Tensor, distributed

RANK, WORLD = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
LEADS = RANK == 0
"""The leader alone writes checkpoints, weights and reports."""


@contextmanager
def together(device: torch.device) -> Iterator[None]:
    if WORLD > 1:
        backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
        distributed.init_process_group(backend, timeout=timedelta(days=1))
    yield
    if WORLD > 1:
        meet()
        distributed.destroy_process_group()


def meet() -> None:
    if WORLD > 1:
        distributed.all_reduce(torch.zeros(1))


def average(tensors: Iterable[Tensor]) -> None:
    """In place, in one exchange."""
    if WORLD > 1 and (parts := [t for t in tensors if t.is_floating_point()]):
        flat = torch.cat([part.flatten() for part in parts]) / WORLD
        distributed.all_reduce(flat)
        for part, mean in zip(parts, flat.split([part.numel() for part in parts]), strict=True):
            part.copy_(mean.view(part.shape))
