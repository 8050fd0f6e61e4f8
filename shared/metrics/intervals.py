"""95% intervals for figures whose samples come in correlated groups, as a clip's chunks do.

A percentile bootstrap is too narrow with few groups, so these use Student's t.
"""

import numpy as np
from numpy.typing import ArrayLike

Interval = tuple[float, float]


def mean_interval(values: ArrayLike, groups: ArrayLike) -> Interval | None:
    """Of the mean, from the spread of the groups' totals. None with fewer than two groups."""
    from scipy.special import stdtrit  # Slow to import, and sending needs none.

    names, group = np.unique(np.asarray(groups), return_inverse=True)
    if (count := len(names)) < 2:
        return None
    mean = np.mean(values := np.asarray(values, np.float64))
    totals = np.bincount(group, values - mean)
    reach = stdtrit(count - 1, 0.975) * np.sqrt(totals @ totals * count / (count - 1)) / len(values)
    return float(mean - reach), float(mean + reach)


def share_interval(share: float, resampled: ArrayLike, groups: int) -> Interval:
    """Of a figure from 0 to 1, given its values over resamplings of the groups.

    It is Korn and Graubard's: the binomial interval, for as many independent samples as would
    spread that much. A share that does not spread at all, such as 0, counts each group once.
    """
    from scipy.special import betaincinv, stdtrit

    variance = np.nanvar(np.asarray(resampled)) * groups / (groups - 1)
    worth = share * (1 - share) / variance if variance > 1e-12 else groups
    worth *= (1.96 / stdtrit(groups - 1, 0.975)) ** 2
    hits, misses = worth * share, worth * (1 - share)
    return (
        float(betaincinv(hits, misses + 1, 0.025)) if hits > 0 else 0.0,
        float(betaincinv(hits + 1, misses, 0.975)) if misses > 0 else 1.0,
    )
