"""Patients who are set aside before a search, so that nothing a person does can flatter it."""

import numpy as np

from prognos.arrays import Mask
from prognos.cohort import Cohort
from prognos.errors import InputError
from prognos.search.folds import make_folds
from prognos.study import Study

FEWEST = 30


def sealed_rows(cohort: Cohort, study: Study) -> Mask:
    """Whole patients, balanced by outcome."""
    rows = np.arange(len(cohort))
    if not study.seal:
        return rows < 0
    if not cohort.exchangeable:
        raise InputError(
            "--seal draws patients at random, so it does not go with sites or --order-by."
        )
    sealed = make_folds(cohort, rows, round(1 / study.seal), study.seed + 1)[0].test
    if (count := len(np.unique(cohort.groups[sealed]))) < FEWEST:
        raise InputError(
            f"--seal {study.seal:g} sets aside {count} patients, and an estimate needs {FEWEST}. "
            "Seal more, or run without steering."
        )
    return np.isin(rows, sealed)
