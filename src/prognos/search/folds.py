"""Splits for validation: at random, by site, or forward in time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from prognos.arrays import Array, Floats, Ints, Mask, how_many
from prognos.cohort import Cohort
from prognos.errors import InputError
from prognos.sample import FEWEST_HIDDEN
from prognos.screen import Screen
from prognos.search.pipeline import generator

FIRST_TRAINING = 0.4
"""The share of rows that come too early to be scored."""


@dataclass(frozen=True)
class Fold:
    """Rows of the cohort. The refit on all rows is a fold with none to test."""

    index: int
    train: Ints
    test: Ints
    screen: Screen | None = None
    y: Array | None = None
    """For outcomes that models work out: every row's, as this fold's models give it."""


def make_folds(cohort: Cohort, rows: Ints, count: int, seed: int) -> list[Fold]:
    if cohort.sites is not None:
        splits, option = _by_site(cohort.sites[rows], count), "--site needs at least two sites"
    elif cohort.times is not None:
        splits, option = _forward(cohort.times[rows], count), "--order-by needs at least two times"
    else:
        splits, option = _stratified(cohort, rows, count, seed), "There must be two groups"
    folds: list[Fold] = []
    for before, tested in splits:
        # A patient who was seen at two sites, or twice in time, trains no model that scores them.
        train = rows[before & ~np.isin(cohort.groups[rows], cohort.groups[rows[tested]])]
        if len(train) and tested.any():
            folds.append(Fold(len(folds), train, rows[tested]))
    if not folds:
        raise InputError(f"{option}, with different patients in each.")
    return folds


def _stratified(cohort: Cohort, rows: Ints, count: int, seed: int) -> list[tuple[Mask, Mask]]:
    """Deal whole groups to the folds in turn, in order of outcome, then size, then chance."""
    group = np.unique(cohort.groups[rows], return_inverse=True)[1]
    size = np.bincount(group)
    stratum = np.bincount(group, cohort.task.strata(cohort.y[rows])) / size
    order = np.lexsort((generator(seed, "folds").random(len(size)), size, stratum))
    dealt = (np.argsort(order) % count)[group]
    return [(dealt != fold, dealt == fold) for fold in range(count)]


def _by_site(sites: Ints, count: int) -> list[tuple[Mask, Mask]]:
    """Leave one site out. Where they are many, several share a fold, the largest placed first."""
    sizes = np.bincount(sites)
    fold_of, loads = np.zeros(len(sizes), int), np.zeros(count)
    for site in np.argsort(-sizes, kind="stable"):
        fold_of[site] = loads.argmin()
        loads[fold_of[site]] += sizes[site]
    return [(fold_of[sites] != fold, fold_of[sites] == fold) for fold in range(count)]


def _forward(times: Floats, count: int) -> list[tuple[Mask, Mask]]:
    """Score each period by the rows strictly before it."""
    shares = np.linspace(FIRST_TRAINING, 1, count + 1)
    ends = np.unique(np.quantile(times, shares, method="lower"))
    if len(ends) == 1:  # Most rows share the last time.
        ends = np.unique(times)[-2:]
    return [(times <= start, (times > start) & (times <= end)) for start, end in pairwise(ends)]


def revealing(cohort: Cohort, folds: Sequence[Fold]) -> bool:
    """Whether the means that the folds' fits store would give away the rows of a very small one."""
    return min(how_many(cohort.groups[fold.test]) for fold in folds) < FEWEST_HIDDEN


def may_average(cohort: Cohort, folds: Sequence[Fold]) -> bool:
    """Going forward in time no fold has seen the latest rows, and by site each lacks a site."""
    return cohort.exchangeable and not revealing(cohort, folds)
