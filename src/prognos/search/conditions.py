"""The shape of a table, and the conditions on it that portfolios and the planner's rules state."""

from typing import Any

import numpy as np

from prognos.arrays import Ints, how_many
from prognos.blocks.table import TABLE
from prognos.cohort import Cohort

Shape = dict[str, Any]


def shape_of(cohort: Cohort, among: Ints, rows: Ints) -> Shape:
    block = cohort.blocks[TABLE]
    columns = int(np.clip(block.levels[among] - 2, 1, 24).sum())
    some = block.x[np.ix_(rows[:: 1 + len(rows) // 500], among[:: 1 + len(among) // 500])]
    return {
        "rows": len(rows),
        "groups": how_many(cohort.groups[rows]),
        "columns": columns,
        "numbers": int(np.count_nonzero(block.levels[among] == 0)),
        **cohort.task.shape,
        "work": len(rows) * columns * cohort.task.shape["scores"],
        "missing": float(np.isnan(some).sum() / max(some.size, 1)),
        "sites": cohort.sites is not None,
        "batches": cohort.batches is not None,
        "files": any(part.filed for part in cohort.about.parts.values()),
        "sets": bool(np.isin(among, cohort.about.in_sets).any()),
        "variants": cohort.genome is not None and bool(np.isin(cohort.genome.columns, among).any()),
        "rare": cohort.task.risky
        and cohort.task.width == 1
        and len(rows) >= 2000
        and not 0.1 < np.mean(cohort.task.arms(cohort.y[rows])[0]) < 0.9,
        "merits": cohort.about.merits is not None,
        "wide": columns > 500 or columns > max(100, len(rows)),
    }


def applies(entry: dict[str, Any], shape: Shape) -> bool:
    """Whether every condition holds. A pair of numbers is a half-open range, and words a choice."""

    def holds(value: Any, wanted: Any) -> bool:
        if not isinstance(wanted, list):
            return bool(value == wanted)
        return value in wanted if isinstance(value, str) else wanted[0] <= value < wanted[1]

    conditions = entry.get("when", {})
    return any(
        all(holds(shape[name], wanted) for name, wanted in each.items())
        for each in (conditions if isinstance(conditions, list) else [conditions])
    )


def settings_of(entry: dict[str, Any], shape: Shape) -> dict[str, Any]:
    """An entry's own settings, overruled in turn by each of its `cases` that applies."""
    cases = [case for case in entry.get("cases", []) if applies(case, shape)]
    merged = {name: value for part in (entry, *cases) for name, value in part.items()}
    return {name: value for name, value in merged.items() if name not in ("when", "cases")}
