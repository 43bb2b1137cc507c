"""Which rows belong together."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from prognos.arrays import Ints
from prognos.data.cells import GAPS, category_key
from prognos.data.table import Cells


def sameness(cells: Cells) -> Ints:
    """A code for each row, equal for equal values however they are spelled, and -1 for a gap."""
    found = dict.fromkeys(GAPS, -1)
    return cells.spread([found.setdefault(category_key(v), len(found)) for v in cells.values], -1)


def linked(first: Ints, second: Ints) -> Ints:
    """The finest grouping that splits no group of either. In `second`, -1 ties a row to none."""
    offset, tied = first.max() + 1, second >= 0
    size = offset + second.max() + 1
    edges = coo_array((np.ones(tied.sum()), (first[tied], offset + second[tied])), (size, size))
    return by_first_appearance(connected_components(edges, directed=False)[1][first])


def by_first_appearance(codes: Ints) -> Ints:
    _, first, which = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[which]
