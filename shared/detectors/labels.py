"""The truth about a chunk of training traffic."""

from dataclasses import dataclass
from typing import Literal, get_args

Split = Literal["train", "calibration", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)


@dataclass(frozen=True)
class Label:
    hidden: bool
    covert: bool
    """Whether any chunk of its transmission hides anything."""
    transmission: int
    source: int
    """The video that it was cut from."""
    split: Split
