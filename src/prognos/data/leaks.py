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
        every = min(every, 1 + np.bincount(y).min() // 200)
    x, y = x[::every], y[::every]
    if not classes:
        return dict.fromkeys(np.flatnonzero(_same_order(x, y) & (levels == 0)).tolist(), RECODED)
    surprise = np.log(max(x.shape[1], 1) / CHANCE)
    filled = ~gaps(x, levels)
    found = dict.fromkeys(np.flatnonzero(_one_sided(filled, y, surprise)).tolist(), ONE_SIDED)
    if -np.log(np.bincount(y)[y] / len(y)).sum() > surprise:
        ordered = np.sort(x.T)
        codes = 1 + (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1)
        # A score with many steps may separate the classes on its merits.
        most = np.minimum(classes + np.where(levels > 0, 20, 4), len(y) / 4)
        for column in np.flatnonzero(codes <= most).tolist():
            if _recodes(x[:, column], y):
                found.setdefault(column, RECODED)
    return found


def _one_sided(filled: Mask, y: Ints, surprise: float) -> Mask:
    """Columns with entries in just one class, and too many there for chance."""
    entries = np.array([filled[y == k].sum(axis=0) for k in range(y.max() + 1)])
    total, share = entries.sum(axis=0), np.bincount(y)[entries.argmax(axis=0)] / len(y)
    return np.asarray((entries.max(axis=0) == total) & (-total * np.log(share) > surprise))


def _recodes(values: Floats, y: Ints) -> bool:
    """Whether each value stands for one class."""
    codes = np.unique(values, return_inverse=True)[1]
    classes = y.max() + 1
    table = np.bincount(codes * classes + y, minlength=(codes.max() + 1) * classes)
    table = table.reshape(-1, classes)
    exceptions = len(y) - table.max(axis=1).sum()
    return bool(exceptions <= EXCEPTIONS * (len(y) - table.sum(axis=0).max()))


def _same_order(x: Floats, y: Floats) -> Mask:
    """Columns that rise, or fall, with the outcome without exception, as another unit would."""
    steps = np.diff(x[np.argsort(y)], axis=0)[np.diff(np.sort(y)) > 0]
    rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    moves = rises + falls
    return np.asarray((moves >= min(15, max(len(steps), 8))) & (np.minimum(rises, falls) == 0))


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
