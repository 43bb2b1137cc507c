"""Models of who stays in view, for weighting the metrics. The engine fits them like any other."""

from dataclasses import replace

import numpy as np

from prognos.clock import Deadline
from prognos.engine import search
from prognos.executor import Executor
from prognos.run.intake import Intake
from prognos.search.portfolio import plain_plan
from prognos.tasks import Survival
from prognos.tasks.timed.nuisances import nuisances, tilted

EVIDENCE = 4.0
"""The held-out gain in log likelihood that shows a dependence on the predictors."""


def weighted_by_predictors(
    intake: Intake, seed: int, executor: Executor, deadline: Deadline
) -> Intake:
    """The intake with weights for censoring and for entry, where they depend on the predictors.

    Each row's weight comes from a Cox model that was fitted without it.
    """
    cohort = intake.cohort
    if not isinstance(cohort.task, Survival):
        return intake
    rows, rates = np.arange(len(cohort)), {}
    found = nuisances(cohort.task, cohort.y, cohort.weights)
    for name, nuisance in found.items():
        task = nuisance.task
        unseen = replace(cohort, task=task, y=nuisance.y, times=None, sites=None)
        plan, limit = plain_plan(unseen, rows, seed), deadline.share(1)
        ledger, among = search(unseen, rows, plan, executor, limit)
        weights = cohort.weights[ledger.rows]
        scores = among.null + among.departure(among.choose(weights[None])[0])
        gain = (task.losses(among.null, among.y) - task.losses(scores, among.y)) @ weights
        if among.worth * gain > EVIDENCE:
            rates[name] = (np.exp(scores) - np.exp(among.null))[:, np.argsort(ledger.rows)]
    if not rates:
        return intake
    y = tilted(cohort.task, cohort.y, cohort.weights, found, rates)
    notes = [
        f"{name.capitalize()} depends on the predictors, so the estimates weight each patient by "
        "a Cox model of it."
        for name in rates
    ]
    return replace(intake, cohort=replace(cohort, y=y), notes=intake.notes + notes)
