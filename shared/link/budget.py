"""What makes a comparison fair: every chunk has the same symbols and power, hiding or not."""

import math

import numpy as np

from covertlink.shared.errors import InputError
from covertlink.shared.link.dither import Dither
from covertlink.shared.link.signal import Header, Symbols

POWER_SLACK = 0.002
DITHER_SIGMAS = 7


def check_budget(header: Header, signal: Symbols, hiding: bool) -> None:
    """`header` is the one that Alice was given, so a scheme cannot set its own budget."""
    symbols, slack = header.geometry.symbols, POWER_SLACK
    what = f"{header.scheme} on {header.codec} sent a {'covert' if hiding else 'public'} chunk"
    if signal.shape != (symbols,):
        raise InputError(f"{what} of {signal.size:,} symbols: a fair comparison has {symbols:,}.")
    if header.design_snr_db is not None and (dither := Dither.of(header)).tail:
        # Its power is 1 on average. This bounds the spread of 2·z·e + e².
        variance = dither.variance
        spread = 2 * math.sqrt(variance / symbols) + math.sqrt(dither.tail) * variance / symbols
        slack += DITHER_SIGMAS * spread
    if not abs((power := float(np.square(signal, dtype=np.float64).mean())) - 1) <= slack:
        raise InputError(f"{what} at a power of {power:.3f}: scale it to 1, for a fair comparison.")
