"""The SNR convention."""

import math

MIN_SNR_DB = -20.0
MAX_SNR_DB = 60.0
NOISELESS_SNR_DB = 200.0
"""Noise this faint is lost in rounding to float32, for all but the symbols nearest zero."""


def noise_variance(snr_db: float) -> float:
    """Per real symbol, for a signal of unit power. It never depends on the measured input."""
    return math.pow(10, -snr_db / 10)


def snr_db_of(variance: float) -> float:
    return round(-10 * math.log10(variance), 9) + 0.0
