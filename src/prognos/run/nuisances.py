"""Models of who stays in view, for weighting the metrics. The engine fits them like any other."""

from dataclasses import replace

import numpy as np

from prognos.arrays import Array, Ints
from prognos.blocks.table import TABLE, TableBlock
from prognos.clock import Deadline
from prognos.cohort import Cohort
from prognos.engine import search
from prognos.executor import Executor
from prognos.run.intake import Intake
from prognos.search.portfolio import plan
from prognos.tasks import Survival
from prognos.tasks.timed.nuisances import correctable, nuisances, tilted

EVIDENCE = 4.0
"""The held-out gain in log likelihood that shows a dependence on the predictors."""


def weighted_by_predictors(
    intake: Intake, seed: int, executor: Executor, deadline: Deadline
) -> Intake:
    """The intake with weights for censoring and for entry, where they depend on the predictors.

    Each row's weight comes from a Cox model that was fitted without it.
    """
    cohort, notes = intake.cohort, list(intake.notes)
    if not isinstance(cohort.task, Survival):
        return intake
    if not intake.arms:
        y = _weighted(cohort, cohort.task, notes, seed, executor, deadline)
        return replace(intake, cohort=replace(cohort, y=y), notes=notes)
    y = cohort.y.copy()
    for arm, members in enumerate(intake.arms.members):
        rows, limit = np.flatnonzero(members), deadline.share(1 / (len(intake.arms) - arm))
        own = _arm(intake, rows)
        y["known"][rows] = _weighted(own, cohort.task, notes, seed, executor, limit)["known"]
    return replace(intake, cohort=replace(cohort, y=y), notes=list(dict.fromkeys(notes)))


def _arm(intake: Intake, rows: Ints) -> Cohort:
    """As a cohort of its own, since a treatment may change who stays."""
    cohort, block = intake.cohort, intake.block
    weights = cohort.weights[rows] / cohort.weights[rows].mean()
    y, blocks = (
        cohort.task.prepared(cohort.y[rows], weights),
        {TABLE: TableBlock(block.schema, block.read(rows))},
    )
    return Cohort(cohort.task, y, weights, cohort.groups[rows], blocks, cohort.about)


def _weighted(
    cohort: Cohort,
    survival: Survival,
    notes: list[str],
    seed: int,
    executor: Executor,
    deadline: Deadline,
) -> Array:
    rows, rates = np.arange(len(cohort)), {}
    found = nuisances(survival, cohort.y, cohort.weights)
    for name, nuisance in found.items():
        task = nuisance.task
        unseen = replace(cohort, task=task, y=nuisance.y, times=None, sites=None, batches=None)
        plain, limit = plan(unseen, rows, "quick", None, seed, "plain"), deadline.share(1)
        ledger, among = search(unseen, rows, plain, executor, limit)
        weights = cohort.weights[ledger.rows]
        scores = among.null + among.departure(among.choose(weights[None])[0])
        gain = (task.losses(among.null, among.y) - task.losses(scores, among.y)) @ weights
        if among.worth * gain <= EVIDENCE:
            continue
        above = (np.exp(scores) - np.exp(among.null))[:, np.argsort(ledger.rows)]
        if correctable(survival, nuisance, above):
            rates[name] = above
            notes.append(
                f"{name.capitalize()} depends on the predictors, so the estimates weight each "
                "patient by a Cox model of it."
            )
        else:
            notes.append(
                f"{name.capitalize()} is all but settled by the predictors, as when late recruits "
                "cannot reach a horizon. The estimates assume that those who were seen are like "
                "those who could not be."
            )
    return tilted(survival, cohort.y, cohort.weights, found, rates) if rates else cohort.y
