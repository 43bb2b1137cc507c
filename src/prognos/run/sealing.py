"""Patients who are set aside before a search, so that nothing a person does can flatter it."""

import numpy as np

from prognos.arrays import Mask
from prognos.assess.intervals import Support
from prognos.cohort import Cohort
from prognos.errors import InputError
from prognos.search.folds import make_folds
from prognos.study import Study

FEWEST, FEWEST_EVENTS, SHARES = 30, 5, 20


def sealed_rows(cohort: Cohort, study: Study) -> Mask:
    """Whole patients, balanced by outcome."""
    rows = np.arange(len(cohort))
    if not study.seal:
        return rows < 0
    if not cohort.exchangeable or study.adjust:
        raise InputError("--seal does not go with --site, --order-by, --adjust or many batches.")
    folds = make_folds(cohort, rows, SHARES, study.seed + 1)
    chosen = np.linspace(0, len(folds), round(study.seal * SHARES), endpoint=False).astype(int)
    sealed = np.concatenate([folds[k].test for k in chosen])
    support = Support.of(cohort.task, cohort.y[sealed], cohort.groups[sealed], np.ones(len(sealed)))
    if support.patients < FEWEST or support.telling < 2 * FEWEST_EVENTS:
        raise InputError(
            f"--seal {study.seal:g} sets too few aside: an estimate needs {FEWEST} patients, and "
            f"{FEWEST_EVENTS} with the rarer outcome. Seal more, or run without steering."
        )
    return np.isin(rows, sealed)
