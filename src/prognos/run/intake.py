"""From a table and a study to a cohort, with an account of all that was done on the way."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prognos.arrays import Array, Floats, Ints
from prognos.blocks.table import TABLE, TableBlock
from prognos.cohort import Cohort, effective_size
from prognos.data.cells import Mark
from prognos.data.codes import without_codes
from prognos.data.columns import Date, Number
from prognos.data.copies import originals
from prognos.data.groups import by_first_appearance, linked, sameness
from prognos.data.order import canonical_order
from prognos.data.readers import read_table
from prognos.data.request import Request
from prognos.data.table import Table
from prognos.errors import InputError, counted, did_you_mean, listing
from prognos.run.grouping import group_rows
from prognos.run.predictors import Predictors, choose_predictors
from prognos.study import Study
from prognos.tasks import Task
from prognos.tasks.outcome import Outcome

FEWEST_PATIENTS = 6
SPELLED = ("target", "id", "group", "site")
ROLES = (*SPELLED, "weight", "order_by")


@dataclass(frozen=True)
class Survey:
    """A table's usable rows and columns, in the file's own order."""

    table: Table
    named: dict[str, int]
    """The column that has each role."""
    outcome: tuple[Task, Array] | None
    weights: Floats
    groups: Ints
    predictors: Predictors
    originals: Ints
    warnings: list[str]
    notes: list[str]
    """What was done to the data that calls for no action."""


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


def read_for(data: Any, study: Study) -> Table:
    spelled = tuple(name for role in SPELLED if (name := getattr(study, role)) is not None)
    table = read_table(data, Request(spelled, spelled, study.sheet, study.dictionary))
    return without_codes(table, study.missing) if study.missing else table


def survey(table: Table, study: Study) -> Survey:
    """All that can be said of a table before fitting. The study need not name an outcome."""
    named = _named_columns(table, study)
    warnings, notes = list(table.notes), [table.about] if table.about else []
    weights, outcome = _weights(table, named.get("weight")), None
    if "target" in named:
        column = Outcome.read(table, named["target"], study)
        used = _usable_rows(column, weights, warnings)
        table, weights, outcome = table.take(used), weights[used], column.settle(used, study)
    task, y = outcome or (None, None)
    others = set(range(len(table.names))) - set(named.values()) - table.matching(study.keep, "keep")
    given = [named[role] for role in ("group", "id") if role in named]
    grouping = group_rows(table, given, sorted(others), y)
    groups, notes = grouping.groups, notes + grouping.notes
    why = "an identifier, or a code for the outcome: each value has only one"
    table = replace(table, withheld=dict.fromkeys(grouping.unnamed_ids, why) | table.withheld)
    found = choose_predictors(
        table, study, set(named.values()), groups, y, task.classes if task else 0
    )
    original = originals(
        found.block.x, found.block.levels, np.zeros(len(table)) if y is None else y
    )
    warnings += found.warnings
    if copies := np.count_nonzero(original != np.arange(len(table))):
        warnings.append(
            f"{counted(int(copies), 'row')} repeated another exactly. Each is merged with its "
            "original, which counts that much more, so that no copy is scored as a new patient."
        )
        groups = linked(groups, original)
    return Survey(table, named, outcome, weights, groups, found, original, warnings, notes)


def take_in(table: Table, study: Study) -> Intake:
    if study.target is None:
        raise InputError(
            f"--target is needed: the column to predict. Choose from {listing(table.names)}."
        )
    found = survey(table, study)
    task, y = _fittable(found, study)
    table, named, block = found.table, found.named, found.predictors.block
    distinct = np.flatnonzero(found.originals == np.arange(len(y)))
    row_order, column_order = canonical_order(block.read(distinct), y[distinct])
    rows = distinct[row_order]
    positions = np.empty(len(y), int)
    positions[rows] = np.arange(len(rows))
    positions = positions[found.originals]
    weights = np.bincount(positions, found.weights)
    ordered = TableBlock(block.schema, block.read(rows)).with_columns(column_order)
    sites, site_names = _sites(table, named["site"]) if "site" in named else (None, [])
    cohort = Cohort(
        task.fitted_to(y[rows], study.metric),
        y[rows],
        weights / weights.mean(),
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
    task, source = found.outcome[0], found.table.source
    if study.metric not in (None, *task.metrics):
        advice = did_you_mean(str(study.metric), task.metrics)
        raise InputError(f"--metric cannot be {study.metric!r} for a {task.name} outcome. {advice}")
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


def _named_columns(table: Table, study: Study) -> dict[str, int]:
    named = {}
    for role in ROLES:
        if (name := getattr(study, role)) is not None:
            option = role.replace("_", "-")
            named[role] = table.require(name, option)
            if role != "target" and named[role] == named.get("target"):
                raise InputError(
                    f"{table.place(named[role])} cannot be both --target and --{option}."
                )
    return named


def _weights(table: Table, column: int | None) -> Floats:
    if column is None:
        return np.ones(len(table))
    weights = Number().read(table, column, [])
    _require(table, column, weights >= 0, "a weight is missing or negative. 0 leaves a row out")
    return weights


def _times(table: Table, column: int) -> Floats:
    kind = Number.recognise(table, column) or Date.recognise(table, column)
    if kind is None:
        raise InputError(f"{table.place(column)} holds neither dates nor numbers (--order-by).")
    times = kind.read(table, column, [])
    _require(table, column, ~np.isnan(times), "--order-by needs a date or number in every row")
    return times


def _sites(table: Table, column: int) -> tuple[Ints, list[str]]:
    """Each row's site, and the sites' names, in the order of the alphabet."""
    cells = table.cells(column)
    codes = sameness(cells)
    _require(table, column, codes >= 0, "--site needs a site in every row")
    _, first, codes = np.unique(codes, return_index=True, return_inverse=True)
    names = [str(value).strip() for value in cells.as_written()[first]]
    order = np.argsort([name.casefold() for name in names])
    return np.argsort(order)[codes], [names[i] for i in order]


def _require(table: Table, column: int, sound: Array, fault: str) -> None:
    if not sound.all():
        raise InputError(f"{table.place(column, int(sound.argmin()))}: {fault}.")


def _usable_rows(outcome: Outcome, weights: Floats, warnings: list[str]) -> Ints:
    known = outcome.known()
    for aside, cause in (~known, "no outcome"), (known & (weights == 0), "a weight of zero"):
        if aside.any():
            warnings.append(f"Set aside: {counted(int(aside.sum()), 'row')} with {cause}.")
    used = np.flatnonzero(known & (weights > 0))
    if len(used) < FEWEST_PATIENTS:
        weighted = " and a weight above zero" if not weights.all() else ""
        raise InputError(
            f"{outcome.place} has {counted(len(used), 'sample')} with an outcome{weighted}. At "
            f"least {FEWEST_PATIENTS} are needed, of more than one class or value."
        )
    return used
