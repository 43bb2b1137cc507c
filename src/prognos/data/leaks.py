"""Columns that give the outcome away.

These rules look for the marks of bookkeeping, which biology does not leave: a code that maps to
the outcome with hardly an exception, or a cell that is filled in for one class alone.
"""

import numpy as np

from prognos.arrays import Array, Floats, Ints, Mask
from prognos.data.columns import gaps

RECODED = "the outcome in another coding"
ONE_SIDED = "filled in for only one class of the outcome"
EXCEPTIONS = 0.02
"""The share of a class that may break a recoding, as typing slips would."""
CHANCE = 1e-4
"""How often a table of noise may lose a column."""
ROWS = 5000


def leaks(x: Floats, levels: Ints, y: Array, classes: int) -> dict[int, str]:
    """Why each leaking column is one. `classes` is 0 if `y` is a quantity."""
    every = 1 + len(x) // ROWS
    if classes:
        every = min(every, 1 + int(np.bincount(y).min()) // 200)
    x, y = np.where(gaps(x[::every], levels), np.nan, x[::every]), y[::every]
    surprise = np.log(max(x.shape[1], 1) / CHANCE)
    ordered = np.sort(x.T)
    codes = 1 + (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1)
    # A score with many steps may separate the classes on its merits.
    few = (codes > 1) & (codes <= np.minimum(classes + np.where(levels > 0, 20, 4), len(y) / 4))
    if classes:
        found = dict.fromkeys(np.flatnonzero(_one_sided(x, y, surprise)).tolist(), ONE_SIDED)
        suspects = few
    else:
        steps = np.diff(x[np.argsort(y)], axis=0)[np.diff(np.sort(y)) > 0]
        rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
        found = {}
        suspects = (few & (rises + falls < codes)) | (np.minimum(rises, falls) == 0)
    test = _maps_to_classes if classes else _follows_order
    for column in np.flatnonzero(suspects).tolist():
        known = ~np.isnan(x[:, column])
        if known.any() and test(x[known, column], y[known], surprise):
            found.setdefault(column, RECODED)
    return found


def _one_sided(x: Floats, y: Ints, surprise: float) -> Mask:
    """Columns with entries in just one class, bar slips, and too many there for chance."""
    entries = np.array([(~np.isnan(x[y == k])).sum(axis=0) for k in range(y.max() + 1)])
    inside, share = entries.max(axis=0), np.bincount(y)[entries.argmax(axis=0)] / len(y)
    slips = entries.sum(axis=0) - inside
    slight = slips <= np.ceil(EXCEPTIONS * inside * np.minimum(1, (1 - share) / share))
    return np.asarray(slight & (-inside * np.log(share) > surprise + slips * np.log(len(y))))


def _maps_to_classes(values: Floats, y: Array, surprise: float) -> bool:
    """Whether each value stands for one class, or each class has one value."""
    codes = np.unique(values, return_inverse=True)[1]
    table = np.zeros((codes.max() + 1, y.max() + 1), int)
    np.add.at(table, (codes, y), 1)
    for counts in (table, table.T):
        exceptions, totals = len(y) - counts.max(axis=1).sum(), counts.sum(axis=0)
        if exceptions <= EXCEPTIONS * (len(y) - totals.max()) and _entropy(totals) > surprise + len(
            counts
        ):
            return True
    return False


def _follows_order(values: Floats, y: Array, surprise: float) -> bool:
    """Whether values are the outcome in another unit, or cut into bands."""
    counts = np.unique(values, return_counts=True)[1]
    if _entropy(counts) <= surprise + len(counts):
        return False
    for signed in (values, -values):
        steps = np.diff(signed[np.lexsort((signed, y))])
        banded = len(counts) <= 20 and np.count_nonzero(steps) < len(counts)
        if banded or (steps >= 0).all():
            return True
    return False


def _entropy(counts: Ints) -> float:
    """How unlikely any one arrangement of values with these counts is, as a log."""
    counts = counts[counts > 0]
    return float(-counts @ np.log(counts / counts.sum()))


def near_perfect(x: Floats, y: Array, classes: int) -> list[int]:
    """Columns that alone all but settle the outcome. A real marker can, so they are not dropped."""
    found = []
    for column, values in enumerate(x.T):
        known = ~np.isnan(values)
        outcome = y[known]
        if known.sum() < max(30, len(values) / 2) or not np.ptp(values[known]) * np.ptp(outcome):
            continue
        if classes == 2:
            # Somers' D, which is twice the AUC less one.
            cases = np.sort(values[known][outcome == 1])
            controls = values[known][outcome == 0]
            below = (
                np.searchsorted(cases, controls) + np.searchsorted(cases, controls, "right")
            ) / 2
            strength = abs(2 * below.mean() / len(cases) - 1) * (
                min(len(cases), len(controls)) >= 10
            )
        else:
            strength = abs(np.corrcoef(values[known], outcome)[0, 1])
        if strength > 0.98:
            found.append(column)
    return found
