from dataclasses import replace

import numpy as np
import pytest
from cohorts import clinic, intake_of

from prognos.search.folds import stratified_folds


@pytest.mark.parametrize("seed", range(5))
def test_a_patient_is_never_on_both_sides_of_a_fold(seed):
    groups = np.random.default_rng(seed).integers(40, size=300)
    cohort = replace(intake_of(clinic()).cohort, groups=groups)
    folds = stratified_folds(cohort, np.arange(300), 5, seed)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(300))
    for fold in folds:
        assert not set(groups[fold.train]) & set(groups[fold.test])
        assert len(fold.train) + len(fold.test) == 300


def test_cases_are_spread_evenly():
    cohort = intake_of(clinic()).cohort
    cases = [cohort.y[fold.test].sum() for fold in stratified_folds(cohort, np.arange(300), 7, 0)]
    assert max(cases) - min(cases) <= 1
