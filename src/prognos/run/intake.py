"""From a surveyed table to a cohort, with an account of all that was done on the way."""

from dataclasses import dataclass

import numpy as np

from prognos.arrays import Array, Floats, Ints
from prognos.blocks.table import TABLE, TableBlock
from prognos.cohort import Cohort, effective_size
from prognos.data.cells import Mark
from prognos.data.columns import Date, Number
from prognos.data.groups import by_first_appearance, sameness
from prognos.data.order import canonical_order
from prognos.data.table import Table
from prognos.errors import InputError, counted, did_you_mean, listing
from prognos.run.survey import FEWEST_PATIENTS, Survey, survey
from prognos.study import Study
from prognos.tasks import Task
from prognos.tasks.base import as_one


@dataclass(frozen=True)
class Intake:
    cohort: Cohort
    block: TableBlock
    roles: dict[str, str]
    """The name of the column that has each role."""
    predictors: tuple[str, ...]
    """In the file's order."""
    labels: dict[str, Array]
    """The row number, and any id, of each of the table's rows that was used."""
    positions: Ints
    """Which row of the cohort each of those became."""
    sites: list[str]
    missing: tuple[str, ...]
    decimal: Mark | None
    excluded: dict[str, str]
    warnings: list[str]
    notes: list[str]

    @property
    def target(self) -> str:
        return self.roles["target" if "target" in self.roles else "event"]


def take_in(table: Table, study: Study) -> Intake:
    if not (study.target or study.time or study.event):
        raise InputError(
            "--target is needed: the column to predict; or --time and --event, for the time to an "
            f"event. Choose from {listing(table.names)}."
        )
    found = survey(table, study)
    task, y = _fittable(found, study)
    table, named, block = found.table, found.named, found.predictors.block
    distinct = np.flatnonzero(found.originals == np.arange(len(y)))
    row_order, column_order = canonical_order(
        block.read(distinct), as_one(task.facets(y[distinct]))
    )
    rows = distinct[row_order]
    positions = np.empty(len(y), int)
    positions[rows] = np.arange(len(rows))
    positions = positions[found.originals]
    weights = np.bincount(positions, found.weights).astype(float)
    weights /= weights.mean()
    task = task.fitted_to(y[rows], weights, study.metric)
    _check_metric(task, study.metric)
    ordered = TableBlock(block.schema, block.read(rows)).with_columns(column_order)
    sites, site_names = _sites(table, named["site"]) if "site" in named else (None, [])
    cohort = Cohort(
        task,
        task.prepared(y[rows], weights),
        weights,
        by_first_appearance(found.groups[rows]),
        {TABLE: ordered},
        _times(table, named["order_by"])[rows] if "order_by" in named else None,
        None if sites is None else sites[rows],
    )
    roles = {role: table.names[column] for role, column in named.items()}
    labels: dict[str, Array] = {"row": table.row_numbers}
    if "id" in named:
        labels[roles["id"]] = table.cells(named["id"]).as_written()
    warnings = found.warnings + task.cautions(y)
    if (worth := effective_size(np.arange(len(y)), found.weights)) < len(y) / 5:
        warnings.append(f"The weights are so uneven that {len(y):,} rows are worth {worth:,.0f}.")
    excluded = found.predictors.excluded
    return Intake(
        cohort,
        ordered,
        roles,
        block.names,
        labels,
        positions,
        site_names,
        table.missing + study.missing,
        table.decimal,
        excluded,
        warnings,
        found.notes,
    )


def _fittable(found: Survey, study: Study) -> tuple[Task, Array]:
    """The task and the outcome, unless there is too little to fit or the options do not suit."""
    assert found.outcome
    source = found.table.source
    if study.site and study.order_by:
        raise InputError("--site and --order-by ask for different validations. Give one of them.")
    if not found.predictors.block.names:
        causes = listing(f"{name}: {why}" for name, why in found.predictors.excluded.items())
        left_out = f" Left out: {causes}. --keep overrules a guard." if causes else ""
        raise InputError(f"{source} has no column to predict from.{left_out}")
    if (patients := int(found.groups.max()) + 1) < FEWEST_PATIENTS:
        raise InputError(
            f"{source} has {counted(patients, 'independent patient')} or groups. A model cannot "
            f"be fitted and tested on fewer than {FEWEST_PATIENTS}. {' '.join(found.notes)}"
        )
    return found.outcome


def _check_metric(task: Task, name: str | None) -> None:
    choices = [key for key, metric in task.metrics.items() if metric.sign]
    if name not in (None, *choices):
        advice = did_you_mean(str(name), choices)
        raise InputError(f"--metric cannot be {name!r} for a {task.name} outcome. {advice}")


def _times(table: Table, column: int) -> Floats:
    kind = Number.recognise(table, column) or Date.recognise(table, column)
    if kind is None:
        raise InputError(f"{table.place(column)} holds neither dates nor numbers (--order-by).")
    times = kind.read(table, column, [])
    table.demand(column, ~np.isnan(times), "--order-by needs a date or number in every row")
    return times


def _sites(table: Table, column: int) -> tuple[Ints, list[str]]:
    """Each row's site, and the sites' names, in the order of the alphabet."""
    cells = table.cells(column)
    codes = sameness(cells)
    table.demand(column, codes >= 0, "--site needs a site in every row")
    _, first, codes = np.unique(codes, return_index=True, return_inverse=True)
    names = [str(value).strip() for value in cells.as_written()[first]]
    order = np.argsort([name.casefold() for name in names])
    return np.argsort(order)[codes], [names[i] for i in order]
