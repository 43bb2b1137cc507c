"""The baseline columns as numbers to average, a few at a time, and tests of their means."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from prognos.arrays import Floats, Ints
from prognos.blocks.table import TableBlock
from prognos.model.profile import moments

CELLS_AT_ONCE, FEWEST, MOST_LEVELS, LIMIT = 1 << 21, 10, 24, 3.0


def marks(table: TableBlock) -> Iterator[tuple[Ints, Floats]]:
    """The column that each comes from, and standardised values shaped `(rows, marks)`.

    A number's gaps lie at its mean, and have a mark of their own. So has each common category.
    """
    numbers, rows = np.flatnonzero(table.levels == 0), len(table.x)
    for columns in np.array_split(numbers, 1 + len(numbers) * rows // CELLS_AT_ONCE):
        x = table.x[:, columns]
        yield columns, _standardised(x).clip(-LIMIT, LIMIT)
        gaps = np.isnan(x)
        some = np.minimum(gaps.sum(axis=0), (~gaps).sum(axis=0)) >= FEWEST
        yield columns[some], _standardised(1.0 * gaps[:, some])
    for column in np.flatnonzero(table.levels):
        codes = table.x[:, column].astype(int)
        counts = np.bincount(codes)
        present = np.count_nonzero(counts)
        common = np.argsort(-counts, kind="stable")[: 1 if present == 2 else MOST_LEVELS]
        common = common[counts[common] >= FEWEST]
        yield np.full(len(common), column), _standardised(1.0 * np.equal.outer(codes, common))


def _standardised(x: Floats) -> Floats:
    mean, spread = moments(x)
    return np.asarray(np.nan_to_num((x - mean) / np.where(spread > 0, spread, np.inf)))


def z_scores(terms: Floats, groups: Ints) -> Floats:
    """Each column's sum over its standard error, if its mean is 0. A group's rows are one term."""
    sums = csr_array((np.ones(len(groups)), (groups, np.arange(len(groups))))) @ terms
    return np.asarray(sums.sum(axis=0) / np.sqrt(np.square(sums).sum(axis=0) + 1e-300))


def by_column(owners: list[Ints], values: list[Floats], columns: int) -> tuple[Floats, Ints]:
    """Each column's largest absolute value, and how many marks it has."""
    largest, owner = np.zeros(columns), np.concatenate(owners)
    np.maximum.at(largest, owner, np.abs(np.concatenate(values)))
    return largest, np.bincount(owner, minlength=columns)
