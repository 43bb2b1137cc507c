"""From a table and a study to a cohort, with an account of all that was done on the way."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from prognos.arrays import Array, Floats, Ints
from prognos.blocks.table import TABLE, TableBlock
from prognos.cohort import Cohort
from prognos.data import roles
from prognos.data.cells import GAPS, category_key
from prognos.data.columns import Number
from prognos.data.copies import canonical_order, originals
from prognos.data.leaks import leaks
from prognos.data.schema import Schema
from prognos.data.table import Table
from prognos.errors import InputError, counted, did_you_mean, listing
from prognos.study import Study
from prognos.tasks import Task
from prognos.tasks.outcome import Outcome

FEWEST_PATIENTS = 6
ROLES = ("target", "id", "group", "weight")


@dataclass(frozen=True)
class Intake:
    cohort: Cohort
    block: TableBlock
    target: str
    id: str | None
    labels: dict[str, Array]
    """The row number, and any id, of each of the table's rows that was used."""
    positions: Ints
    """Which row of the cohort each of those became."""
    excluded: dict[str, str]
    warnings: list[str]
    notes: list[str]
    """What was done to the data that calls for no action."""


def take_in(table: Table, study: Study) -> Intake:
    named = _named_columns(table, study)
    warnings, notes = list(table.notes), list[str]()
    outcome = Outcome.read(table, named["target"], study)
    weights = _weights(table, named.get("weight"))
    used = _usable_rows(table, outcome, weights, warnings)
    task, y = outcome.settle(used, study)
    if study.metric not in (None, *task.metrics):
        advice = did_you_mean(str(study.metric), task.metrics)
        raise InputError(f"--metric cannot be {study.metric!r} for a {task.name} outcome. {advice}")
    table, weights = table.take(used), weights[used]

    groups = _groups(table, named, study, notes)
    block, excluded = _predictors(table, named, study, task, y, groups, warnings)
    original = originals(block.x, y)
    distinct = np.flatnonzero(original == np.arange(len(y)))
    if len(distinct) < len(y):
        warnings.append(
            f"{counted(len(y) - len(distinct), 'row')} repeated another exactly. Each was merged "
            "with its original, which counts that much more, so that no copy is scored as new."
        )
        groups = _linked(groups, original)
    rows = distinct[canonical_order(block.x[distinct], y[distinct])]
    positions = np.empty(len(y), int)
    positions[rows] = np.arange(len(rows))
    positions = positions[original]
    weights = np.bincount(positions, weights).astype(float)
    groups = _by_first_appearance(groups[rows])
    if groups.max() + 1 < FEWEST_PATIENTS:
        raise InputError(
            f"{table.source} has {counted(groups.max() + 1, 'independent patient')} or groups. A "
            f"model cannot be fitted and tested on fewer than {FEWEST_PATIENTS}."
        )
    task, block = task.fitted_to(y[rows]), TableBlock(block.schema, block.read(rows))
    labels: dict[str, Array] = {"row": table.row_numbers}
    if "id" in named:
        labels[table.names[named["id"]]] = table.cells(named["id"]).as_written()
    return Intake(
        Cohort(task, y[rows], weights / weights.mean(), groups, {TABLE: block}),
        block,
        table.names[named["target"]],
        table.names[named["id"]] if "id" in named else None,
        labels,
        positions,
        excluded,
        warnings + task.cautions(y),
        notes,
    )


def _named_columns(table: Table, study: Study) -> dict[str, int]:
    named = {
        role: table.require(name, role)
        for role in ROLES
        if (name := getattr(study, role)) is not None
    }
    for role, column in named.items():
        if role != "target" and column == named["target"]:
            raise InputError(f"{table.place(column)} cannot be both --target and --{role}.")
    return named


def _weights(table: Table, column: int | None) -> Floats:
    if column is None:
        return np.ones(len(table))
    weights = Number().read(table, column, [])
    if not (weights >= 0).all():
        raise InputError(
            f"{table.place(column, int(np.argmin(weights >= 0)))}: a weight is missing or "
            "negative. Give every row a weight; 0 leaves it out."
        )
    return weights


def _usable_rows(table: Table, outcome: Outcome, weights: Floats, warnings: list[str]) -> Ints:
    known = outcome.known()
    for aside, cause in (~known, "no outcome"), (known & (weights == 0), "a weight of zero"):
        if aside.any():
            warnings.append(f"Set aside: {counted(int(aside.sum()), 'row')} with {cause}.")
    used = np.flatnonzero(known & (weights > 0))
    if len(used) < FEWEST_PATIENTS:
        weighted = " and a weight above zero" if not weights.all() else ""
        raise InputError(
            f"{outcome.place} has {counted(len(used), 'sample')} with an outcome{weighted}. At "
            f"least {FEWEST_PATIENTS} are needed."
        )
    return used


def _groups(table: Table, named: dict[str, int], study: Study, notes: list[str]) -> Ints:
    """Rows are tied by the group, by an id that repeats, and by any column named like one."""
    ties = [named[role] for role in ("group", "id") if role in named]
    if "group" not in named:
        others = set(range(len(table.names))) - set(named.values())
        ties += roles.patient_columns(table, sorted(others - table.matching(study.keep, "keep")))
    groups: Ints = np.arange(len(table))
    for column in ties:
        cells, found = table.cells(column), dict.fromkeys(GAPS, -1)
        codes = cells.spread(
            [found.setdefault(category_key(v), len(found)) for v in cells.values], -1
        )
        # Rows without a value are tied to no other.
        codes = np.where(codes < 0, len(found) + np.arange(len(table)), codes)
        if (count := len(np.unique(codes))) < len(table):
            groups = _linked(groups, codes)
            notes.append(
                f"Rows that share a value of {table.names[column]!r} ({count:,} values) were kept "
                "together in every split."
            )
    return groups


def _predictors(
    table: Table,
    named: dict[str, int],
    study: Study,
    task: Task,
    y: Array,
    groups: Ints,
    warnings: list[str],
) -> tuple[TableBlock, dict[str, str]]:
    """The block of usable columns, and why each other that was on offer is left out."""
    offered = table.matching(study.features or ["*"], "features") - set(named.values())
    ignored, kept = table.matching(study.ignore, "ignore"), table.matching(study.keep, "keep")
    found = roles.infer(table, sorted(offered - ignored), groups, kept)
    reasons = dict.fromkeys(offered & ignored, "left out by --ignore") | found.excluded
    columns = np.array(sorted(offered - reasons.keys()), int)

    def schema() -> Schema:
        kinds = {table.names[c]: kind for c, kind in found.kinds.items() if c not in reasons}
        return Schema(tuple(table.names[c] for c in columns), kinds)

    x = schema().encode(table, warnings, training=True)
    levels = schema().levels()
    for position, reason in leaks(x, levels, y, task.classes).items():
        if columns[position] not in kept:
            reasons[columns[position]] = reason
            warnings.append(
                f"{table.names[columns[position]]!r} was left out, since it is {reason}. If it is "
                "truly known before the outcome, bring it back with --keep."
            )
    reasons |= {columns[position]: reason for position, reason in roles.unvarying(x).items()}
    usable = [column not in reasons for column in columns.tolist()]
    columns = columns[usable]
    excluded = {table.names[column]: reasons[column] for column in sorted(reasons)}
    if not len(columns):
        causes = listing(f"{name}: {reason}" for name, reason in excluded.items())
        raise InputError(
            f"{table.source} has no column to predict from."
            + (f" Left out: {causes}. --keep overrules a guard." if excluded else "")
        )
    return TableBlock(schema(), x if all(usable) else x.compress(usable, axis=1)), excluded


def _linked(first: Ints, second: Ints) -> Ints:
    """The finest grouping that splits no group of either."""
    offset = first.max() + 1
    size = offset + second.max() + 1
    edges = coo_array((np.ones(len(first)), (first, offset + second)), shape=(size, size))
    return _by_first_appearance(connected_components(edges, directed=False)[1][first])


def _by_first_appearance(codes: Ints) -> Ints:
    _, first, which = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[which]
