"""What is usual for a variable: its plausible range, and how fast a measurement goes stale."""

import math

import numpy as np

from prognos.arrays import Floats
from prognos.data.schema import LARGEST
from prognos.records.census import LAST, MIDDLE

NEAR, FAR = 6, 20
"""How many times its distance from the median a limit lies beyond the 5th or 95th centile."""
FEWEST = 20
MARKS = np.linspace(-1.645, 1.645, 7)
"""The normal scores of the quantiles that are stored."""
SHARES = np.array([(1 + math.erf(mark / math.sqrt(2))) / 2 for mark in MARKS])
NO_LIMITS = np.array([-LARGEST, -LARGEST, LARGEST, LARGEST])


def quantiles_of(values: Floats) -> Floats:
    """Each patient counts once. They are rounded, so that none is one patient's own value."""
    known = values[:, MIDDLE][~np.isnan(values[:, MIDDLE])].astype(float)
    if len(known) < FEWEST:
        return np.zeros(len(MARKS))
    found = np.quantile(known, SHARES)
    step = 10 ** (np.floor(np.log10(np.ptp(found) or np.abs(found).max() or 1)) - 1)
    return np.asarray(np.round(found / step) * step)


def limits_of(quantiles: Floats) -> Floats:
    """A positive variable may also reach as far on the log scale, as enzymes do.

    One that is mostly at one end, as a dose or a coma score is, shows nothing of how far it may go.
    """
    low, middle, high = quantiles[[0, len(MARKS) // 2, -1]]
    if middle in (low, high):
        return NO_LIMITS
    below, above = np.maximum([middle - low, high - middle], (high - low) / 2)
    reach = np.array([NEAR, FAR])
    upper = high + reach * above
    if middle > 0:
        upper = np.maximum(upper, high * min(high / middle, 1e3) ** np.array([NEAR / 2, NEAR]))
    return np.clip([*(low - reach[::-1] * below), *upper], -LARGEST, LARGEST)


def normal_scores(values: Floats, quantiles: Floats) -> Floats:
    distinct, which = np.unique(quantiles, return_inverse=True)
    return np.interp(values, distinct, np.bincount(which, MARKS) / np.bincount(which))


def likeness(memory: Floats, lags: Floats) -> Floats:
    """The correlation of two values so far apart. A value that was never measured has none."""
    return np.nan_to_num(memory[..., 0] * np.exp(-lags / memory[..., 1]))


def memory_of(ages: Floats, values: Floats, quantiles: Floats, span: float) -> Floats:
    """The `likeness` that best fits the squared changes, as in a variogram."""
    z = normal_scores(values[:, [0, MIDDLE, LAST - 1, LAST]], quantiles)
    lags, changes = (
        (ages[:, :LAST] - ages[:, LAST:]).ravel(),
        np.square(z[:, :-1] - z[:, -1:]).ravel(),
    )
    known = (lags > 0) & ~np.isnan(changes)
    if known.sum() < FEWEST or not (variance := np.nanvar(z)):
        return np.array([0.9, span])
    order = np.lexsort((changes[known], lags[known]))
    lag, seen = (
        np.array([part.mean() for part in np.array_split(each[known][order], 10)])
        for each in (lags, changes)
    )
    grid = np.stack(
        np.meshgrid(np.linspace(0.3, 1, 15), span * np.geomspace(0.01, 100, 25)), -1
    ).reshape(-1, 1, 2)
    errors = np.square(1 - seen / (2 * variance) - likeness(grid, lag)).sum(axis=1)
    return np.asarray(grid[errors.argmin(), 0])
