"""Splits for cross-validation."""

from dataclasses import dataclass

import numpy as np

from prognos.arrays import Ints
from prognos.cohort import Cohort
from prognos.search.pipeline import generator


@dataclass(frozen=True)
class Fold:
    """Rows of the cohort. The refit on all rows is a fold with none to test."""

    index: int
    train: Ints
    test: Ints


def stratified_folds(cohort: Cohort, rows: Ints, count: int, seed: int) -> list[Fold]:
    """Deal whole groups to the folds in turn, in order of outcome, then size, then chance."""
    group = np.unique(cohort.groups[rows], return_inverse=True)[1]
    size = np.bincount(group)
    stratum = np.bincount(group, cohort.task.strata(cohort.y[rows])) / size
    order = np.lexsort((generator(seed, "folds").random(len(size)), size, stratum))
    dealt = (np.argsort(order) % count)[group]
    return [Fold(i, rows[dealt != i], rows[dealt == i]) for i in range(count)]
