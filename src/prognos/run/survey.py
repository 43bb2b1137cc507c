"""All that can be said of a table before fitting: its usable rows and columns, and why."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prognos.arrays import Array, Floats, Ints, Mask
from prognos.blocks.table import TableBlock
from prognos.data.codes import without_codes
from prognos.data.columns import Number
from prognos.data.copies import originals
from prognos.data.genotypes.quality import poorly_typed
from prognos.data.genotypes.reading import Genotypes, read_genotypes
from prognos.data.groups import linked
from prognos.data.omics import Omics, read_omics, unmatched_samples
from prognos.data.readers import read_table
from prognos.data.request import Request
from prognos.data.table import Table
from prognos.errors import InputError, counted
from prognos.executor import threads
from prognos.model.inputs import encoded, genotypes_for
from prognos.model.model import Model
from prognos.records.history import History
from prognos.run.assembly import Derived, Features, assembled, chosen, repeated, usable
from prognos.run.genomes import as_plink_means, check_options, cleaned, glimpse
from prognos.run.grouping import group_rows
from prognos.run.media import Reading, columns_of, media_in
from prognos.run.named import carried_over, named_columns
from prognos.run.predictors import Predictors, choose_predictors
from prognos.run.treatment import adjusting_for_all, uneven_losses, without_restatements
from prognos.study import Study
from prognos.tasks import Task
from prognos.tasks.arms import Arms
from prognos.tasks.base import Facet, as_one
from prognos.tasks.outcome import Outcome
from prognos.tasks.timed.reading import FollowUp

FEWEST_PATIENTS = 6
NO_ARM = "no treatment recorded"
SPELLED = ("target", "event", "treatment", "id", "group", "site", "batch")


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
    flow: dict[str, int]
    """How many rows were set aside, by what they had."""
    features: list[Features]
    """Of each omics file, unless they were joined to the table for an earlier model."""
    unmatched: dict[str, list[str]]
    """Samples that a file or the table lacks. Their ids are for the user's eyes only."""
    genotypes: Genotypes | None
    arms: Arms | None
    history: History | None = None
    """If there are events. Their summaries are the last of `features`."""

    @property
    def derived(self) -> list[Derived]:
        return [each for each in self.features if isinstance(each, Derived)]

    def glimpse(self) -> TableBlock:
        return _glimpse(self.predictors.block, self.features, self.genotypes)


def read_for(data: Any, study: Study, earlier: Model | None = None) -> Table:
    spelled = tuple(name for role in SPELLED if (name := getattr(study, role)) is not None)
    spelled += tuple(earlier.origin.design.values()) if earlier else ()
    spelled += tuple(m.name for m in earlier.media) if earlier else (*study.images, *study.signals)
    mark = earlier.decimal if earlier else None
    table = read_table(data, Request(spelled, spelled, study.sheet, study.dictionary, mark))
    table = replace(table, confined=True) if study.confined else table
    table = as_plink_means(table) if study.genotypes else table
    if earlier and earlier.missing:
        table = without_codes(table, earlier.missing, required=False)
    return without_codes(table, study.missing, not study.events) if study.missing else table


def survey(table: Table, study: Study, earlier: Model | None = None) -> Survey:
    """The study need not name an outcome. An `earlier` model settles task and predictors."""
    named = named_columns(table, study)
    warnings, notes = list(table.notes), [table.about] if table.about else []
    if earlier:
        named |= carried_over(table, earlier.origin.design, named, warnings)
    weights, outcome = _weights(table, named.get("weight")), None
    flow, starts = dict[str, int](), []
    files = read_omics(study.omics, table, study.id)
    typed = _genotypes(table, study, earlier)
    beside: list[Omics | Genotypes] = [*files, *filter(None, [typed])]
    unmatched, column = unmatched_samples(beside, table, study.id), _outcome(table, named, study)
    lacking = {f"no sample in {each.name!r}": each.rows < 0 for each in beside}
    if typed and not earlier:
        lacking[f"over {100 * study.mind:g}% of genotypes missing"] = poorly_typed(
            typed, study.mind
        )
    arms = None
    if "treatment" in named:
        arms = Arms.read(table, named["treatment"], study.control, warnings)
        lacking[NO_ARM] = arms.codes < 0
    used: Ints = np.flatnonzero(~np.any([np.zeros(len(table), bool), *lacking.values()], axis=0))
    if column:
        used, flow = _usable_rows(column, lacking, weights)
    warnings += [f"Set aside: {counted(count, 'row')} with {why}." for why, count in flow.items()]
    for each in beside:
        warnings += each.notes if earlier or each is not typed else []
        notes += [
            f"{counted(len(each.strangers), 'sample')} of {each.name!r} had no row in the table."
        ] * bool(each.strangers)
    table, weights, files = table.take(used), weights[used], [each.take(used) for each in files]
    if column:
        outcome = settled(column, used, study, earlier)
        if isinstance(column, FollowUp) and "start" in named:
            starts = [Facet(column.start[used], part="start")]
    if typed:
        typed = typed.take(used) if earlier else cleaned(typed.take(used), outcome, study)
        notes += [] if earlier else typed.notes
    facets = outcome[0].facets(outcome[1]) if outcome else []
    y = as_one(facets) if facets else None
    media = media_in(table, study, earlier)
    of_media = columns_of(media, table, named)
    taken = {*named.values(), *of_media}
    features, kept, own = chosen([] if earlier else files, table, taken, study)
    warnings += [] if earlier else repeated(files, table, taken)
    features = [usable(each, facets + starts, kept, notes, warnings) for each in features]
    features = [each for each in features if each.names]
    others = set(range(len(table.names))) - taken - table.matching(own.keep, "keep")
    given = [named[role] for role in ("group", "id") if role in named]
    grouping = group_rows(table, given, sorted(others), y)
    groups, notes = grouping.groups, notes + grouping.notes
    if media:
        with threads(study.jobs) as executor:
            reading = Reading(table, own, facets, groups, notes, warnings, executor)
            features += reading.derived(media, earlier is not None)
        groups = reading.groups
    why = "an identifier, or a code for the outcome: each value has only one"
    table = replace(table, withheld=dict.fromkeys(grouping.unnamed_ids, why) | table.withheld)
    if earlier:
        found = Predictors(
            TableBlock(earlier.filed, encoded(earlier, table, files, warnings)), {}, []
        )
    else:
        found = choose_predictors(table, own, taken, groups, facets + starts)
    if arms:
        warnings += uneven_losses(arms, used)
        arms = arms.take(used)
        found = without_restatements(adjusting_for_all(found, study), arms, groups)
        y = as_one([*facets, Facet(arms.codes, len(arms))])
    original: Ints = np.arange(len(table))
    if not study.events:  # Patients whose rows are equal still have their own events.
        seen = _glimpse(found.block, features, typed)
        original = originals(seen.x, seen.levels, np.zeros(len(table)) if y is None else y)
    warnings += found.warnings
    if copies := np.count_nonzero(original != np.arange(len(table))):
        warnings.append(
            f"{counted(int(copies), 'row')} repeated another exactly. Each is merged with its "
            "original, which counts that much more, so that no copy is scored as a new patient."
        )
        groups = linked(groups, original)
    return Survey(
        table,
        named,
        outcome,
        weights,
        groups,
        found,
        original,
        warnings,
        notes,
        flow,
        features,
        unmatched,
        typed,
        arms,
    )


def settled(
    column: Outcome | FollowUp, rows: Ints, study: Study, earlier: Model | None
) -> tuple[Task, Array]:
    outcome = column.settle(rows, study)
    if not earlier:
        return outcome
    return (earlier.task.at(study.horizons) if study.horizons else earlier.task).translated(
        *outcome
    )


def _genotypes(table: Table, study: Study, earlier: Model | None) -> Genotypes | None:
    if earlier:
        return genotypes_for(earlier, study.genotypes, table, study.id)
    check_options(study)
    return read_genotypes(study.genotypes, table, study.id) if study.genotypes else None


def _glimpse(block: TableBlock, features: list[Features], typed: Genotypes | None) -> TableBlock:
    """The table's predictors and a few of each file's: enough to find copies, and an order."""
    some = [each.some() for each in features]
    return glimpse(assembled(block, some, np.arange(len(block.x))), typed)


def _outcome(table: Table, named: dict[str, int], study: Study) -> Outcome | FollowUp | None:
    if "time" in named:
        return FollowUp.read(table, named, study)
    return Outcome.read(table, named["target"], study) if "target" in named else None


def _weights(table: Table, column: int | None) -> Floats:
    if column is None:
        return np.ones(len(table))
    weights = Number().read(table, column, [])
    table.demand(column, weights >= 0, "a weight is missing or negative. 0 leaves a row out")
    return weights


def _usable_rows(
    outcome: Outcome | FollowUp, lacking: dict[str, Mask], weights: Floats
) -> tuple[Ints, dict[str, int]]:
    usable, flow = np.ones(len(weights), bool), {}
    for cause, aside in (outcome.unusable() | lacking | {"a weight of zero": weights == 0}).items():
        if count := np.count_nonzero(aside & usable):
            flow[cause] = int(count)
        usable &= ~aside
    used = np.flatnonzero(usable)
    if len(used) < FEWEST_PATIENTS:
        weighted = " and a weight above zero" if not weights.all() else ""
        weighted += " and a treatment" * (NO_ARM in lacking)
        weighted += " and a sample in every file" * bool(lacking.keys() - {NO_ARM})
        raise InputError(
            f"{outcome.place} has {counted(len(used), 'sample')} with an outcome{weighted}. At "
            f"least {FEWEST_PATIENTS} are needed, of more than one class or value."
        )
    return used, flow
