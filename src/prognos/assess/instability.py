"""How much a patient's risk would differ had another cohort been drawn (Riley and Collins 2023).

The folds' models give that by the jackknife. They are not delivered, so a side model learns it.
"""

from collections.abc import Sequence

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.assess.conformal import SideModel
from prognos.assess.evidence import Evidence
from prognos.blocks.table import TABLE
from prognos.cohort import effective_size
from prognos.executor import Executor
from prognos.model.forms import Chain
from prognos.model.model import Scorer
from prognos.model.uncertainty import Instability
from prognos.search.pipeline import generator

MOST_ROWS, MOST_CELLS = 400, 500_000


def jackknife(values: Floats, folds: int, counted: Floats | float = 1.0) -> Floats:
    """The variance of a statistic, from its values along the first axis under some of `folds`."""
    counted = np.broadcast_to(counted, values.shape)
    count = counted.sum(axis=0)
    about = values - (counted * values).sum(axis=0) / count
    return np.asarray((counted * about**2).sum(axis=0) / (count - 1) * (folds - 1) ** 2 / folds)


def instability(
    evidence: Evidence, parts: Sequence[tuple[Scorer, Ints]], executor: Executor
) -> Instability:
    """`parts` are at least three scorers, each with the cohort's rows that it left out."""
    task, cohort = evidence.task, evidence.cohort
    count = int(np.clip(MOST_CELLS // max(evidence.table.held, 1), 20, MOST_ROWS))
    rows = generator(evidence.seed, "instability").permutation(len(cohort))[:count]
    x = evidence.table.read(rows)
    scores = np.array(list(executor.map(lambda part: part[0]({TABLE: x}), parts)))
    stretched = task.stretched(
        np.array([[task.outputs(task.respond(s))[n] for n in task.leading] for s in scores])
    )
    # A new patient's own outcome moves no model. So only models that all saw a row are compared.
    saw = np.array([~np.isin(rows, left_out) for _, left_out in parts])
    variances = jackknife(stretched, len(parts), 1.0 * saw[:, None])
    # Folds are balanced by outcome, which hides how uncertain the overall rate is.
    sampled = task.questions(evidence.predicted, evidence.y, cohort.weights[evidence.rows])
    size = effective_size(cohort.groups, cohort.weights)
    rates = np.clip(
        np.nan_to_num([sampled[name].rate for name in task.leading]), 0.5 / size, 1 - 0.5 / size
    )
    slopes = (task.stretched(rates + 1e-7) - task.stretched(rates)) / 1e-7
    variances += (slopes**2 * rates * (1 - rates) / size)[:, None]
    # The folds share one choice of penalties and weights, which another cohort would change too.
    wobble = np.zeros(len(cohort))
    wobble[evidence.rows] = evidence.wobble
    variances += wobble[rows]
    typical = variances.mean(axis=1)
    side = SideModel.on(evidence, rows, scores.mean(axis=0))
    spread = np.sqrt((variances / typical[:, None]).mean(axis=0))
    form = side.fit(np.arange(len(x)), spread, np.ones(len(x)))
    return Instability(Chain((side.select, form)), np.sqrt(typical) / spread.mean())
