"""An order of rows and columns that depends on what they hold, and on nothing else.

Folds and random choices follow it, so sorting a file, moving or renaming its columns, or changing
a unit cannot change the model.
"""

import numpy as np

from prognos.arrays import Array, Floats, Ints, how_many
from prognos.data.copies import fingerprints, mix

KEY_COLUMNS = 3


def canonical_order(x: Floats, y: Array) -> tuple[Ints, Ints]:
    """The rows and the columns.

    Columns are told apart by which rows lie above their mean, and rows by which columns they are
    high in, each refining the other as in the Weisfeiler-Lehman test.
    """
    gaps = np.isnan(x)
    means = np.add.reduce(x, dtype=float, where=~gaps) / np.maximum(len(x) - gaps.sum(axis=0), 1)
    # The nudge keeps whole numbers off the threshold, where rounding could tip them either way.
    high = (x > means + 0.0137 * (np.fmax.reduce(x) - means)).astype(np.float32) - gaps
    rows = np.unique(y, return_inverse=True)[1].astype(float)
    for _ in range(2):
        columns = np.einsum("i,ij->j", _scrambled(rows), high)
        rows = rows + np.einsum("ij,j->i", high, _scrambled(columns))
    by_column = np.argsort(np.einsum("i,ij->j", _scrambled(rows), high), kind="stable")
    # Rows that are still alike go by the most telling columns, and only then by their exact bits.
    some = by_column[:100]
    variety = [how_many(x[:, column]) for column in some]
    keys = x[:, some[np.argsort(variety, kind="stable")[-KEY_COLUMNS:]]].T
    return np.lexsort((fingerprints(x), *keys, rows)), by_column


def _scrambled(values: Floats) -> Floats:
    """Whole numbers small enough that sums of them are exact, in any order."""
    return (mix((values + 1).view(np.uint64)) >> np.uint64(40)).astype(float)
