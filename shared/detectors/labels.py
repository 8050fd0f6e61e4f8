"""The truth about a chunk of training traffic."""

from dataclasses import dataclass
from typing import Literal

Split = Literal["train", "calibration", "test", "thresholds"]
"""`thresholds` is the calibration clips again, at each size and SNR. It comes last, if at all."""
SPLITS: tuple[Split, ...] = "train", "calibration", "test"
"""Those that share no source video."""


@dataclass(frozen=True)
class Label:
    hidden: bool
    covert: bool
    """Whether any chunk of its transmission hides anything."""
    transmission: int
    source: int
    """The video that it was cut from."""
    split: Split
