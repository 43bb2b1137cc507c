"""Out-of-fold permutation importance."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.clock import Deadline
from prognos.cohort import Cohort
from prognos.engine import Result
from prognos.executor import Executor
from prognos.model.model import Scorer
from prognos.search.pipeline import generator

MOST_COLUMNS = 100
MOST_CELLS = 600_000
"""Of the rows scored for one column."""
FEWEST_ROWS, MOST_ROWS = 400, 1500


@dataclass(frozen=True)
class HeldOut:
    """Some of a fold's test rows, with the fold's model."""

    scorer: Scorer
    rows: Ints
    blocks: dict[str, Floats]


def importance(
    cohort: Cohort, result: Result, executor: Executor, deadline: Deadline
) -> dict[str, float]:
    """How much the loss metric worsens when each column is shuffled, most important first.

    In a wide table only the columns that the model relies on most are tried, and under a budget
    only as many as there is time for.
    """
    reliance = [
        (-amount, block, column)
        for block, form in result.scorer.forms.items()
        for column, amount in enumerate(form.reliance(np.ones(cohort.task.width)).tolist())
    ]
    if not reliance or deadline.passed:
        return {}
    wide = len(reliance) * FEWEST_ROWS > MOST_CELLS
    tried = [
        (block, column) for _, block, column in sorted(reliance)[: 25 if wide else MOST_COLUMNS]
    ]
    scored = len(result.ledger.rows)
    wanted = max(min(np.clip(scored, FEWEST_ROWS, MOST_ROWS), MOST_CELLS // len(reliance)), 100)
    parts = []
    for fold in result.ledger.folds:
        rows = np.resize(fold.test, -(-len(fold.test) * wanted // scored))
        blocks = {name: block.read(rows) for name, block in cohort.blocks.items()}
        parts.append(HeldOut(result.fold_scorer(fold), rows, blocks))
    metric = partial(_metric, cohort, parts)
    intact = metric([part.scorer(part.blocks) for part in parts])

    def worsening(place: tuple[str, int]) -> float | None:
        if deadline.passed:
            return None
        block, column = place
        rng, scores = generator(result.plan.seed, "importance", block, column), []
        for part in parts:
            x = part.blocks[block].copy()
            # Values come from all the folds, since one fold may hold very few.
            x[:, column] = rng.choice(
                np.concatenate([p.blocks[block][:, column] for p in parts]), len(x)
            )
            scores.append(part.scorer(part.blocks | {block: x}))
        return metric(scores) - intact

    found = {
        cohort.blocks[block].names[column]: amount
        for (block, column), amount in zip(tried, executor.map(worsening, tried), strict=True)
        if amount is not None
    }
    return dict(sorted(found.items(), key=lambda item: -item[1]))


def _metric(cohort: Cohort, parts: list[HeldOut], scores: list[Floats]) -> float:
    task, rows = cohort.task, np.concatenate([part.rows for part in parts])
    predicted = task.respond(np.hstack(scores))
    return float(task.metrics[task.loss_metric](predicted, cohort.y[rows], cohort.weights[rows]))
