"""Spaces for a deep search of the simulated clinic."""

from functools import cache

from cohorts import OUTCOMES, clinic, intake_of

from prognos.run.deepening import Deepening
from prognos.study import Study


@cache
def clinic_cohort(task="binary", rows=300):
    return intake_of(clinic(rows, task=task), **OUTCOMES[task]).cohort


def deepening_of(cohort, **options):
    study = Study.checked(**{"effort": "thorough", "remember": False} | options)
    return Deepening.of(study, cohort, cohort.blocks["table"].names)


def space_of(task="binary", **options):
    return deepening_of(clinic_cohort(task), **options).exploration.spaces["table"]
