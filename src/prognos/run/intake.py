"""From a surveyed table to a cohort, with an account of all that was done on the way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prognos.arrays import Array, Floats, Ints
from prognos.blocks.table import TABLE, TableBlock
from prognos.cohort import Cohort, effective_size
from prognos.data.cells import Mark
from prognos.data.columns import Date, Number
from prognos.data.costs import Test, read_costs
from prognos.data.events.sources import is_folder
from prognos.data.groups import by_first_appearance
from prognos.data.omics import in_words
from prognos.data.order import canonical_order
from prognos.data.table import Table
from prognos.errors import InputError, counted, did_you_mean, listing
from prognos.media.base import Medium
from prognos.model.model import Model
from prognos.records.history import History
from prognos.run.assembly import annotated, assembled, named_only
from prognos.run.batches import enough_to_hold_out
from prognos.run.genomes import with_genome, with_relatives
from prognos.run.records import survey_records
from prognos.run.schedule import about_records
from prognos.run.subgroups import sites, subgroups
from prognos.run.survey import FEWEST_PATIENTS, Survey, read_for, survey
from prognos.run.treatment import followed_in_each
from prognos.search.folds import FIRST_TRAINING
from prognos.study import Study
from prognos.tasks import Survival, Task
from prognos.tasks.arms import Arms
from prognos.tasks.base import Facet, as_one
from prognos.tasks.timed.grids import default_horizons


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
    strata: dict[str, tuple[Ints, list[str]]]
    """For the site and each subgroup column, the cohort's codes and their names."""
    score: Floats | None
    """The existing one, to compare with."""
    tests: dict[str, Test]
    flow: dict[str, int]
    missing: tuple[str, ...]
    decimal: Mark | None
    excluded: dict[str, str]
    warnings: list[str]
    notes: list[str]
    files: dict[str, Ints]
    """The block's columns that came from each omics file."""
    unmatched: dict[str, list[str]]
    header: Sequence[str]
    arms: Arms | None
    history: History | None
    """Its moments are the cohort's rows."""
    media: tuple[Medium[Any], ...]

    @property
    def private_warnings(self) -> list[str]:
        """They name samples, so no public file has them."""
        return in_words(self.unmatched)

    def in_file_order(self, block: TableBlock) -> Ints:
        places = {name: column for column, name in enumerate(block.names)}
        return np.array([places[name] for name in self.predictors if name in places], int)

    @property
    def target(self) -> str:
        return self.roles["target" if "target" in self.roles else "event"]


def surveyed(data: Any, study: Study, earlier: Model | None = None) -> Survey:
    if about_records(study) or is_folder(data) or (earlier and earlier.records):
        return survey_records(data, study, earlier)
    return survey(read_for(data, study, earlier), study, earlier)


def take_in(data: Any, study: Study, earlier: Model | None = None) -> Intake:
    found = surveyed(data, study, earlier)
    task, y = _fittable(found, study)
    table, named, block = found.table, found.named, found.predictors.block
    distinct = np.flatnonzero(found.originals == np.arange(len(y)))
    facets = task.facets(y[distinct]) + ([Facet(found.arms.codes[distinct])] if found.arms else [])
    row_order, column_order = canonical_order(found.glimpse().read(distinct), as_one(facets))
    rows = distinct[row_order]
    positions = np.empty(len(y), int)
    positions[rows] = np.arange(len(rows))
    positions = positions[found.originals]
    weights = np.bincount(positions, found.weights).astype(float)
    weights /= weights.mean()
    times = _numbers(table, named["order_by"], "order-by")[rows] if "order_by" in named else None
    column_order = column_order[column_order < len(block.names)]
    if earlier:
        column_order = np.arange(len(column_order))
    else:
        task = followed_in_each(task, y, found.arms, study) if found.arms else task
        task = _within_reach(task, y[rows], times, study).fitted_to(y[rows], weights, study.metric)
    _check_metric(task, study.metric)
    task, population = task.at_prevalence(study.prevalence, y[rows], weights)
    ordered = TableBlock(block.schema, block.read(rows)).with_columns(column_order)
    ordered, notes = assembled(ordered, found.features, rows), list(found.notes)
    history, media = found.history and found.history.take(rows), found.derived
    if history or media:
        study = study.model_copy(update={"genetics": False})  # Counts are no genotypes.
    ordered, genome = with_genome(ordered, found.genotypes and found.genotypes.take(rows), study)
    warnings = found.warnings + task.cautions(y)
    genome, groups = with_relatives(genome, found.groups[rows], study, notes, warnings)
    ends = np.cumsum([len(block.names), *(len(each.names) for each in found.features)])
    filed = enumerate(found.features[: len(found.features) - len(media) - bool(history)])
    files = (
        earlier.files if earlier else {e.omics.name: np.arange(*ends[k : k + 2]) for k, e in filed}
    )
    strata, held_out, batches = _strata(found, study, task, y[rows], rows)
    cohort = Cohort(
        task,
        task.prepared(y[rows], weights),
        weights,
        by_first_appearance(groups),
        {TABLE: ordered},
        annotated(ordered, files, genome, study, notes, history, media),
        times,
        held_out,
        population,
        batches,
        genome,
    )
    roles = {role: table.names[column] for role, column in named.items()}
    labels: dict[str, Array] = {"row": table.row_numbers}
    if "id" in named:
        labels[roles["id"]] = table.cells(named["id"]).as_written()
    if found.history and found.history.records.schedule.every:
        labels["step"] = found.history.moments.as_written(found.history.log)
    if history and (marker := history.records.schedule.marker):
        roles["target"] = marker
    if (worth := effective_size(np.arange(len(y)), found.weights)) < len(y) / 5:
        warnings.append(f"The weights are so uneven that {len(y):,} rows are worth {worth:,.0f}.")
    excluded, made = found.predictors.excluded, {n for each in media for n in each.names}
    measured = list(history.records.catalogue.measured if history else ())
    return Intake(
        cohort,
        ordered,
        roles,
        earlier.predictors
        if earlier
        else block.names + tuple(n for n in ordered.names[ends[0] :] if n not in made),
        labels,
        positions,
        strata,
        _numbers(table, named["compare"], "compare")[rows] if "compare" in named else None,
        read_costs(
            study.costs,
            named_only([*table.names, *ordered.names[ends[0] :], *measured]),
            (*ordered.names, *measured),
        )
        if study.costs
        else {},
        found.flow,
        table.missing + study.missing,
        table.decimal,
        excluded,
        warnings,
        notes,
        files,
        found.unmatched,
        table.names,
        found.arms and found.arms.take(rows),
        history,
        tuple(each.medium for each in media),
    )


def _strata(
    found: Survey, study: Study, task: Task, y: Array, rows: Ints
) -> tuple[dict[str, tuple[Ints, list[str]]], Ints | None, Ints | None]:
    """What to report by; what to hold out whole; and the batches."""
    table, named = found.table, found.named
    by = {j: subgroups(table, j) for j in sorted(table.matching(study.subgroups, "subgroups"))}
    by |= {
        named[role]: sites(table, named[role], role) for role in ("site", "batch") if role in named
    }
    held_out, batches = (by[named[r]][0][rows] if r in named else None for r in ("site", "batch"))
    enough = batches is not None and enough_to_hold_out(
        batches, task, y, table.place(named["batch"])
    )
    if enough and not (study.site or study.order_by):
        held_out = batches
    return (
        {table.names[j]: (codes[rows], labels) for j, (codes, labels) in by.items()},
        held_out,
        batches,
    )


def _fittable(found: Survey, study: Study) -> tuple[Task, Array]:
    """The task and the outcome, unless there is too little to fit or the options do not suit."""
    if not found.outcome:
        raise InputError(
            "--target is needed: the column to predict; or --time and --event, for the time to an "
            f"event{'; or --outcome-code' * bool(found.history)}. Choose from "
            f"{listing(found.table.names)}."
        )
    source = found.table.source
    if study.site and study.order_by:
        raise InputError("--site and --order-by ask for different validations. Give one of them.")
    if not (found.predictors.block.names or found.features or found.genotypes):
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


def _within_reach(task: Task, y: Array, times: Floats | None, study: Study) -> Task:
    """Going forward in time only the later patients are scored, so the horizons must suit them."""
    if times is None or study.horizons or not isinstance(task, Survival):
        return task
    later = y[times > np.quantile(times, FIRST_TRAINING, method="lower")]
    if not (later["cause"] > 0).any() or later["time"].max() <= task.origin:
        return task
    return replace(task, horizons=default_horizons(later, task.origin, task.unit))


def _numbers(table: Table, column: int, option: str) -> Floats:
    kind = Number.recognise(table, column) or Date.recognise(table, column)
    if kind is None:
        raise InputError(f"{table.place(column)} holds neither dates nor numbers (--{option}).")
    values = kind.read(table, column, [])
    if option == "order-by":
        table.demand(column, ~np.isnan(values), "--order-by needs a date or number in every row")
    return np.where(np.isinf(values), np.nan, values)
