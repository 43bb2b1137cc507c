"""The compiled walk down decision trees. `Trees` describes the arrays."""

import numpy as np
from numba import njit

from prognos.arrays import Floats, Ints, Mask

BLOCK = 64


@njit(cache=True, nogil=True)
def descend(
    x: Floats,
    roots: Ints,
    output: Ints,
    column: Ints,
    threshold: Floats,
    gaps_high: Mask,
    children: Ints,
    leaves: Floats,
    scores: Floats,
) -> None:
    """Add each tree's leaves to `scores`.

    A block of rows steps down together, and rows that reach a leaf drop out without a branch, so
    that the processor has no turns to guess.
    """
    rows = np.empty(BLOCK, np.uint32)
    node = np.empty(BLOCK, np.int32)
    for start in range(0, len(x), BLOCK):
        block = x[start : start + BLOCK]
        for tree in range(len(roots)):
            for i in range(len(block)):
                rows[i], node[i] = i, roots[tree]
            walking = len(block) if roots[tree] >= 0 else 0
            while walking:
                still = 0
                for i in range(walking):
                    row = rows[i]
                    split = np.uint32(node[row])
                    value = block[row, np.uint32(column[split])]
                    high = (value > threshold[split]) | (np.isnan(value) & gaps_high[split])
                    node[row] = child = children[split, np.uint32(high)]
                    rows[np.uint32(still)] = row
                    still += child >= 0
                walking = still
            for k in range(leaves.shape[1]):
                added = scores[start : start + BLOCK, output[tree] + k]
                for i in range(len(block)):
                    added[i] += leaves[np.uint32(~node[i]), k]
