"""Rows that are copies of one another."""

import numpy as np
from numpy.typing import NDArray

from prognos.arrays import Array, Floats, Ints, how_many
from prognos.data.columns import gaps

Hashes = NDArray[np.uint64]
CELLS_AT_ONCE = 1 << 16


def fingerprints(x: Floats, first_column: int = 0) -> Hashes:
    """A number for each row, equal for equal rows: the sum of one for each of its cells."""
    salts = mix(np.arange(x.shape[1], dtype=np.uint64) + np.uint64(first_column + 1))
    parts = np.array_split(x, 1 + x.size // CELLS_AT_ONCE)
    # Adding zero makes -0.0 into 0.0.
    bits = (np.where(np.isnan(part), np.inf, part + 0).view(np.uint32) for part in parts)
    return np.concatenate([mix(part ^ salts).sum(axis=1) for part in bits])


def originals(x: Floats, levels: Ints, y: Array) -> Ints:
    """For each row, the first that it is a copy of, or else itself.

    Rows that are all but empty, and rows of a few discrete columns, are equal by chance. Such
    ties have three marks: independence predicts about as many, their outcomes differ, and other
    rows come within one cell of them.
    """
    found = np.arange(len(x))
    glance = np.sort(fingerprints(x[:, :: 1 + x.shape[1] // 8]))
    if (glance[1:] != glance[:-1]).all():
        return found
    rows = np.flatnonzero((~gaps(x, levels)).sum(axis=1) >= max(1, min(4, x.shape[1] / 2)))
    if len(rows) < 2:
        return found
    prints = fingerprints(x)[rows]
    whole = mix(prints ^ y[rows].astype(np.float64).view(np.uint64))
    _, first, which, times = np.unique(
        whole, return_index=True, return_inverse=True, return_counts=True
    )
    repeats, disagreements = len(rows) - len(first), len(first) - how_many(prints)
    if (
        repeats > 10 * disagreements
        and _pairs(times) > 20 * _chance_pairs(x)
        and _near_misses(x[rows[first]], prints[first])[times > 1].mean() < 1.5
    ):
        found[rows] = rows[first[which]]
    return found


def _near_misses(x: Floats, prints: Hashes) -> Ints:
    """For each distinct row, in how many columns another differs from it there and only there."""
    misses = np.zeros(len(x), int)
    for column in range(min(x.shape[1], 200)):
        rest = prints - fingerprints(x[:, [column]], column)
        _, which, times = np.unique(rest, return_inverse=True, return_counts=True)
        misses += times[which] > 1
    return misses


def _pairs(times: Ints) -> float:
    return float(times @ (times - 1.0) / 2)


def _chance_pairs(x: Floats) -> float:
    """How many pairs of rows would be equal if the columns were independent."""
    pairs = everyone = len(x) * (len(x) - 1) / 2
    for column in x.T:
        pairs *= _pairs(np.unique(column, return_counts=True)[1]) / everyone
        if pairs < 1e-3:
            break
    return pairs


def mix(bits: Hashes) -> Hashes:
    """The finaliser of SplitMix64 (Steele, Lea and Flood 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
