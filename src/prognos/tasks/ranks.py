"""The compiled count of the pairs in which a case outranks a control."""

import numpy as np
from numba import njit

from prognos.arrays import Floats, Ints, Mask


@njit(cache=True, nogil=True)
def outranking(order: Ints, last: Mask, case: Mask, weights: Floats) -> Floats:
    """Their share, for each row of `weights`. Ties count half.

    `case` and `last` follow the `order` of the scores, and `last` ends each run of equal ones.
    """
    shares = np.empty(len(weights))
    for k in range(len(weights)):
        own, pairs, cases, below, tied_cases, tied_controls = weights[k], 0.0, 0.0, 0.0, 0.0, 0.0
        for i in range(len(order)):
            weight = own[order[i]]
            tied_cases += weight * case[i]
            tied_controls += weight * (not case[i])
            if last[i]:
                pairs += tied_cases * (below + tied_controls / 2)
                cases, below = cases + tied_cases, below + tied_controls
                tied_cases = tied_controls = 0.0
        shares[k] = pairs / (cases * below) if cases * below > 0 else np.nan
    return shares
