"""Rows that are copies of one another."""

import numpy as np
from numpy.typing import NDArray

from prognos.arrays import Array, Floats, Ints

Hashes = NDArray[np.uint64]
CELLS_AT_ONCE = 1 << 20


def fingerprints(x: Floats) -> Hashes:
    """A number for each row, equal for equal rows."""
    salts = mix(np.arange(1, x.shape[1] + 1, dtype=np.uint64))
    parts = np.array_split(x, 1 + x.size // CELLS_AT_ONCE)
    # Adding zero makes -0.0 into 0.0.
    bits = (np.where(np.isnan(part), np.inf, part + 0).view(np.uint32) for part in parts)
    return np.concatenate([mix(part ^ salts).sum(axis=1) for part in bits])


def originals(x: Floats, y: Array) -> Ints:
    """For each row, the first that it is a copy of, or else itself.

    In a table of a few discrete columns rows are equal by chance. Those are not copies: chance
    predicts about as many, and their outcomes differ.
    """
    if not x.size or len(x) < 2:
        return np.arange(len(x))
    prints = fingerprints(x)
    whole = mix(prints ^ y.astype(np.float64).view(np.uint64))
    _, first, which, times = np.unique(
        whole, return_index=True, return_inverse=True, return_counts=True
    )
    repeats, disagreements = len(x) - len(first), len(first) - len(np.unique(prints))
    if repeats > 10 * disagreements and _pairs(times) > 20 * _chance_pairs(x):
        return first[which]
    return np.arange(len(x))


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
