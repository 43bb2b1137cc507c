"""The compiled count of concordant pairs, in time n log n."""

import numpy as np
from numba import njit

from prognos.arrays import Array, Floats, Ints


@njit(cache=True, nogil=True)
def count_pairs(
    rank: Ints,
    entry: Floats,
    time: Floats,
    state: Ints,
    leaving: Ints,
    stretch: Ints,
    ended: Floats,
    average: Floats,
    tilt: Floats,
    weights: Floats,
) -> Floats:
    """The weight of concordant pairs, and of all comparable ones, under each row of `weights`.

    Rows come latest first, and at one time the censored come before the events. `state` is 0 if
    censored, 1 for the cause and 2 for a rival cause. `leaving` lists rows by falling `entry`.
    An event pairs with all who outlast it, and with all who had a rival event by then (Wolbers
    and others 2014). Each of these two sets is a Fenwick tree over the ranks of risk.
    """
    counts, rows = np.zeros((2, len(weights)), np.float64), len(time)
    outlasting, rivals = np.empty((2, 2, rank.max() + 2))
    for b, weight in enumerate(weights):
        _fill(rivals, rank, weight * ended * (state == 2))
        inside = np.zeros(rows)
        current, joined, left = -1, 0, 0
        for i in range(rows):
            if state[i] != 1 or weight[i] * ended[i] == 0:
                continue
            if stretch[i] != current:
                current = stretch[i]
                _fill(outlasting, rank, inside * tilt[:, current])
            while time[joined] > time[i] or state[joined] == 0:
                inside[joined] = weight[joined]
                _add(outlasting, rank[joined], weight[joined] * tilt[joined, current])
                if state[joined] == 2:
                    _add(rivals, rank[joined], -weight[joined] * ended[joined])
                joined += 1
            while left < rows and entry[leaving[left]] >= time[i]:
                j = leaving[left]
                _add(outlasting, rank[j], -inside[j] * tilt[j, current])
                inside[j] = 0
                left += 1
            own = weight[i] * ended[i]
            counts[0, b] += own * (
                average[i] * _under(outlasting, rank[i]) + _under(rivals, rank[i])
            )
            counts[1, b] += own * (average[i] * outlasting[0, 0] + rivals[0, 0])
    return counts


# A tree's first row is its total and then its partial sums; its second is the weight at each rank.


@njit(cache=True, inline="always")
def _add(tree: Array, rank: int, amount: float) -> None:
    if amount:
        tree[0, 0] += amount
        tree[1, rank] += amount
        node = rank + 1
        while node < tree.shape[1]:
            tree[0, node] += amount
            node += node & -node


@njit(cache=True, inline="always")
def _under(tree: Array, rank: int) -> float:
    """The weight of lower ranks, and half that of this one."""
    total = tree[1, rank] / 2
    while rank and tree[0, 0]:
        total += tree[0, rank]
        rank &= rank - 1
    return total


@njit(cache=True)
def _fill(tree: Array, rank: Ints, amounts: Floats) -> None:
    tree[:] = 0
    for i in range(len(rank)):
        tree[1, rank[i]] += amounts[i]
    for node in range(1, tree.shape[1]):
        tree[0, 0] += tree[1, node - 1]
        tree[0, node] += tree[1, node - 1]
        parent = node + (node & -node)
        if parent < tree.shape[1]:
            tree[0, parent] += tree[0, node]
