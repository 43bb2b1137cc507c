"""How predictions follow one predictor, while patients keep all their other values."""

from dataclasses import dataclass

import numpy as np

from prognos.arrays import Floats, how_many
from prognos.assess.evidence import Evidence
from prognos.assess.instability import jackknife
from prognos.blocks.table import TABLE
from prognos.data.columns import FIRST_LEVEL, SHARED_BY, Category, Date
from prognos.search.pipeline import generator

STEPS, MOST_LEVELS, MOST_FOLDS = 10, 8, 5
MOST_ROWS, FEWEST_ROWS, MOST_CELLS = 60, 6, 600_000


@dataclass(frozen=True)
class Dependence:
    name: str
    grid: Floats
    """Values; or years for a date, and positions for a category."""
    levels: list[str]
    curves: Floats
    """Individual conditional expectations, shaped `(outputs, patients, grid)`."""
    reach: Floats | None
    """Half the 95% band of their mean, from the folds' jackknife."""


def dependence(evidence: Evidence, name: str, outputs: list[str]) -> Dependence | None:
    task, table = evidence.task, evidence.table
    values, kind, levels = evidence.column(name), table.schema.kind(name), list[str]()
    grid, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if isinstance(kind, Category):
        commonest = grid[np.argsort(-counts, kind="stable")]
        grid = np.sort(commonest[commonest >= FIRST_LEVEL][:MOST_LEVELS])
        levels = [kind.shown[int(code) - FIRST_LEVEL] for code in grid]
    elif len(grid) > STEPS:
        first, last = np.nanquantile(values, [0.03, 0.97])
        grid = np.linspace(first, last, STEPS)
    else:
        grid = grid[counts >= SHARED_BY]
        levels = (
            [f"{value:g}" for value in grid]
            if len(grid) == 2 and not isinstance(kind, Date)
            else []
        )
    if how_many(grid) < 2:
        return None
    count = int(np.clip(MOST_CELLS // (len(grid) * max(table.held, 1)), FEWEST_ROWS, MOST_ROWS))
    rows = generator(evidence.seed, "dependence").permutation(evidence.rows)[:count]
    x = table.read(rows.repeat(len(grid)))
    x[:, table.names.index(name)] = np.tile(grid, len(rows))
    found = []
    for scorer, _ in evidence.parts[:MOST_FOLDS]:
        predicted = task.outputs(task.respond(scorer({TABLE: x})))
        found.append([predicted[output].reshape(len(rows), -1) for output in outputs])
    curves, reach = np.array(found), None
    if len(found) >= 3 and evidence.cohort.times is None:
        variance = jackknife(curves.mean(axis=2), len(evidence.parts))
        # So few folds give a rough variance, which its mean along the curve steadies.
        reach = 1.96 * np.sqrt((variance + variance.mean(axis=1, keepdims=True)) / 2)
    shown = (
        np.arange(len(grid)) if levels else 1970 + grid / 365.25 if isinstance(kind, Date) else grid
    )
    return Dependence(name, shown.astype(float), levels, curves.mean(axis=0), reach)
