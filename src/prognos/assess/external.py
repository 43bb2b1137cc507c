"""A finished model on patients whom it never saw."""

from dataclasses import replace

import numpy as np

from prognos.arrays import Ints
from prognos.assess.assessment import Assessment
from prognos.assess.evidence import Evidence
from prognos.assess.transport import assess_apart
from prognos.blocks.table import TABLE
from prognos.clock import Deadline
from prognos.cohort import Cohort
from prognos.executor import Executor
from prognos.model.model import Model
from prognos.search.candidates import centred
from prognos.search.portfolio import CONSTANT, Plan
from prognos.search.stacking import Blend, Candidates


def assess_as_it_is(
    model: Model,
    cohort: Cohort,
    seed: int,
    executor: Executor,
    deadline: Deadline,
    rows: Ints | None = None,
) -> tuple[Evidence, Assessment]:
    """The model saw none of the `rows`, by default all. The constant model is their own."""
    rows = np.arange(len(cohort)) if rows is None else rows
    task = cohort.task.predicting_as(model.task)
    null = np.repeat(
        task.constant(cohort.y[rows], cohort.standing[rows])[:, None], len(rows), axis=1
    )
    (departures,) = centred(cohort, rows, [model.scores(cohort.blocks[TABLE].read(rows)) - null])
    cohort = replace(cohort, task=task, times=None, sites=None)
    among = Candidates(
        task,
        cohort.y[rows],
        cohort.groups[rows],
        null,
        [departures[None]],
        task.loss_metric,
        sites=None if cohort.batches is None else cohort.batches[rows],
        population=None if cohort.population is None else cohort.population[rows],
    )
    whole = Blend(np.zeros(1, int), np.ones((1, 1)), among.patches, np.zeros(task.width))
    chosen = Plan((), 1, 200 if len(rows) < 20_000 else 60, task.loss_metric, seed)
    assessment = assess_apart(
        among,
        cohort.weights[rows],
        [(whole, rows >= 0)],
        {CONSTANT: []},
        chosen,
        executor,
        deadline,
    )
    return Evidence(
        cohort,
        rows,
        among,
        departures,
        model.scorer,
        lambda: [(model.scorer, np.arange(len(rows)))],
        seed,
    ), assessment
