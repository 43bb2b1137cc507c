"""Exact Shapley values of trees against one reference row (Lundberg and others 2020)."""

import numpy as np
from numba import njit
from scipy.special import beta

from prognos.arrays import Floats, Ints, Mask
from prognos.model.trees import Trees


def tree_shares(trees: Trees, x: Floats, reference: Floats, owner: Ints) -> tuple[Ints, Floats]:
    """The players that own a split's column, and their shares: `(rows, players, outputs)`."""
    players, player = np.unique(owner[trees.column], return_inverse=True)
    counts = np.arange(1, len(players) + 2)
    value = reference.astype(np.float32)[trees.column]
    usual = (value > trees.threshold) | (np.isnan(value) & trees.gaps_high)
    shares = np.zeros((len(x), len(players), len(trees.bias)))
    rows, weight = np.require(x, np.float32, ["C", "W"]), beta(counts[:, None], counts)
    splits = trees.column, trees.threshold, trees.gaps_high, trees.children
    _walk(rows, trees.roots, trees.output, *splits, trees.leaves, usual, player, weight, shares)
    return players, shares


@njit(cache=True, nogil=True)
def _walk(
    x: Floats,
    roots: Ints,
    output: Ints,
    column: Ints,
    threshold: Floats,
    gaps_high: Mask,
    children: Ints,
    leaves: Floats,
    usual: Mask,
    player: Ints,
    weight: Floats,
    shares: Floats,
) -> None:
    """Where the row and the reference part, go both ways, and note whose value each way needs.

    A leaf that needs `a` players present and `b` absent gives each present one `weight[a - 1, b]`
    of its value, and takes `weight[a, b - 1]` from each absent one.
    """
    path, present = np.empty(len(weight), np.int64), np.empty(len(weight), np.bool_)
    waiting = np.empty((len(weight), 3), np.int64)
    for tree in range(len(roots)):
        for row in range(len(x)):
            node, depth, own, left = np.int64(roots[tree]), 0, 0, 0
            while True:
                while node >= 0:
                    value = x[row, column[node]]
                    high = (value > threshold[node]) | (np.isnan(value) & gaps_high[node])
                    if high != usual[node]:
                        at = 0
                        while at < depth and path[at] != player[node]:
                            at += 1
                        if at == depth:
                            waiting[left, 0] = children[node, int(usual[node])]
                            waiting[left, 1], waiting[left, 2] = depth, own
                            path[at], present[at] = player[node], True
                            depth, own, left = depth + 1, own + 1, left + 1
                        elif not present[at]:
                            high = usual[node]
                    node = children[node, int(high)]
                for at in range(depth):
                    absent = depth - own
                    share = weight[own - 1, absent] if present[at] else -weight[own, absent - 1]
                    for k in range(leaves.shape[1]):
                        shares[row, path[at], output[tree] + k] += share * leaves[~node, k]
                if not left:
                    break
                left -= 1
                node, depth, own = waiting[left, 0], waiting[left, 1] + 1, waiting[left, 2]
                present[depth - 1] = False
