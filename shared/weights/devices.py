"""Which device computes."""

import os
from functools import cache

import torch

from covertlink.shared.errors import InputError


def choose_device(wanted: str | torch.device | None = None) -> torch.device:
    """`wanted`, or else COVERTLINK_DEVICE. `auto` is a GPU if one works, and otherwise the CPU.

    A GPU always comes with its index, since torch's current one differs from thread to thread.
    """
    name = str(wanted or os.environ.get("COVERTLINK_DEVICE") or "auto")
    try:
        device = torch.device("cuda" if name == "auto" else name)
    except RuntimeError:
        raise InputError(f"'{name}' is not a device: choose auto, cpu, cuda or cuda:N.") from None
    if device.type != "cuda":
        return device
    rank = int(os.environ.get("LOCAL_RANK", 0))  # torchrun sets it.
    index = rank if device.index is None else device.index
    if name == "auto" and _fault_of(0):
        return torch.device("cpu")
    if fault := _fault_of(index):
        raise InputError(f"The device is {name}, but {fault}")
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


@cache
def _fault_of(index: int) -> str | None:
    if not torch.cuda.is_available():
        return "torch finds no CUDA device."
    if index >= (count := torch.cuda.device_count()):
        return f"there is no GPU {index} among the {count} here: run one process for each GPU."
    try:  # A GPU counts as available even if this build of torch has no kernels for it.
        torch.ones(1, device=torch.device("cuda", index)).add(1).item()
    except RuntimeError as error:
        return f"this build of torch cannot drive GPU {index}: {str(error).splitlines()[0]}"
    return None
