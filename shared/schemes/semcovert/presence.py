"""Bob's rule for whether a chunk hides anything. The paper has none.

The extractor gives a logit for each block. Their mean alone is wild on a few blocks or in deep
noise, so it is tested against their own spread, as in Student's test. The constants were set on
validation clips, from one block up and from −20 to 60 dB.
"""

import math

import numpy as np
from torch import Tensor

from covertlink.shared.link.geometry import BLOCK
from covertlink.shared.schemes.registry import SCHEMES

SIGMAS = 5.0
LEAST_SPREAD = 10.0
"""A flat picture's blocks all agree, and are no more evidence for that."""
EDGE_BLOCKS = 3
"""Rows and columns near the frame's edge, where public video looks no less covert than noise."""
PUBLIC_LEAN = {-20: 0.1, -10: 0.0, 0: -0.25}
"""By SNR: the most that public video's logits average, in units of their spread."""


def hides_something(logits: Tensor, snr_db: float) -> bool:
    """For one chunk's (h, w) logits."""
    rows, columns = logits.shape
    if BLOCK * min(rows, columns) < SCHEMES["semcovert"].least_side:
        return False
    spread = math.hypot(float(logits.std()), LEAST_SPREAD)
    evidence = float(logits.mean()) / spread * math.sqrt(rows * columns)
    lean = np.interp(snr_db, [*PUBLIC_LEAN], [*PUBLIC_LEAN.values()])
    inner = (rows - EDGE_BLOCKS) * (columns - EDGE_BLOCKS)
    return evidence > max(0, SIGMAS + float(lean) * math.sqrt(inner))
