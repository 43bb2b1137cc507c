"""The summaries of a study's events, as predictors that have passed the guards."""

from dataclasses import replace

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.blocks.table import TableBlock
from prognos.data import roles
from prognos.data.identifiers import words
from prognos.data.omics import Omics
from prognos.data.schema import Schema
from prognos.data.table import distinct_names
from prognos.durations import spelled
from prognos.errors import InputError, counted, listing
from prognos.records.catalogue import Catalogue, Kind, Summary
from prognos.records.history import History
from prognos.run.assembly import Features
from prognos.run.predictors import FOLLOW_UP, leaking
from prognos.run.survey import Survey
from prognos.study import Study
from prognos.tasks.base import Facet

EVENTS = "events"
GOLDEN = 0.6180339887
SILENT, MANY_SILENT = 10, 0.02
"""Records that end so many times as long before the landmark as is usual, in so many patients."""


def with_summaries(
    found: Survey, patients: Survey, history: History, study: Study, settled: bool
) -> Survey:
    """`patients` is the survey with a row for each. A `settled` catalogue stays whole."""
    notes, warnings, excluded = (
        list(found.notes),
        list(found.warnings),
        dict(found.predictors.excluded),
    )
    if study.treatment and history.records.schedule.every:
        history = _before_treatment(history, study.treatment)
    catalogue, x = history.records.catalogue, history.summaries(notes, study.jobs)
    columns = np.arange(x.shape[1])
    if not settled:
        leaks = _leaks(x, found, patients, history, study, warnings)
        excluded |= {catalogue.labels[v]: why for v, why in leaks.items()}
        excluded |= {
            each: "named in --ignore, or like an identifier or a column that has another role"
            for each in catalogue.barred
            if each not in excluded and each not in found.table.names
        }
        if leaks:  # Nor may their families count them.
            catalogue = replace(
                catalogue, barred=(*catalogue.barred, *(catalogue.keys[v] for v in leaks))
            )
            history = replace(history, records=replace(history.records, catalogue=catalogue))
            x = history.summaries([], study.jobs)
        varying = (np.fmin.reduce(x) < np.fmax.reduce(x)) & ~np.isin(
            catalogue.features[:, 0], list(leaks)
        )
        columns = np.setdiff1d(np.flatnonzero(varying), list(roles.unvarying(x)))
        if not (catalogue.features[columns, 0] >= 0).any():
            raise InputError(
                "By the landmark, no variable has been recorded for five patients and differs "
                "between them. Check --landmark, and the unit of the events' times."
            )
        others = [
            *found.predictors.block.names,
            *(n for each in found.features for n in each.names),
        ]
        catalogue = catalogue.take(columns)
        catalogue = replace(
            catalogue, names=tuple(distinct_names([*others, *catalogue.names])[len(others) :])
        )
        history = replace(history, records=replace(history.records, catalogue=catalogue))
        warnings += _suspicions(history, study)
    notes.insert(0, _described(history))
    matrix = Omics(EVENTS, "The events", [], x, np.arange(len(x)), [], [])
    return replace(
        found,
        predictors=replace(found.predictors, excluded=excluded),
        features=[*found.features, Features(matrix, columns, list(catalogue.names))],
        notes=notes,
        warnings=warnings,
        history=history,
    )


def _before_treatment(history: History, treatment: str) -> History:
    """A dose that is given at a step's very moment follows from what was known then."""
    catalogue, places = (
        history.records.catalogue,
        history.summariser.places[history.log.named(treatment, with_kinds=True)],
    )
    late = np.isin(np.arange(len(catalogue.keys)), places) * (5e-4 if catalogue.unit else 5e-7)
    return replace(
        history,
        records=replace(
            history.records, catalogue=replace(catalogue, delays=catalogue.delays + late)
        ),
    )


def _leaks(
    x: Floats, found: Survey, patients: Survey, history: History, study: Study, warnings: list[str]
) -> dict[int, str]:
    """The variables that give the outcome away. Each of the table's rows is looked at once."""
    catalogue, moments = history.records.catalogue, history.moments
    used, first, counts = np.unique(moments.rows, return_index=True, return_counts=True)
    rows = first + (counts * GOLDEN % 1 * counts).astype(int)
    kept = np.zeros(len(history.log.variables), bool)
    for entry in study.keep:
        kept |= np.any([history.log.named(each) for each in (entry, *entry.split(","))], axis=0)
    variables = catalogue.features[:, 0]
    tried = (variables >= 0) & ~np.isin(variables, history.summariser.places[kept])
    tried &= catalogue.kinds[variables] < Kind.OCCASIONS if len(catalogue.kinds) else False
    leaks: dict[int, str] = {}
    fixed = tried & (np.append(catalogue.kinds, -1)[variables] == Kind.FIXED)
    for columns, facets in (tried, _facets(found, rows)), (fixed, _facets(patients, used)):
        own = np.flatnonzero(columns)
        block = TableBlock(Schema(tuple(catalogue.names[j] for j in own), {}), x[np.ix_(rows, own)])
        for j, why in leaking(block, facets, set(), []).items() if len(own) else ():
            leaks.setdefault(int(variables[own[j]]), why)
    warnings += [
        f"The variable {catalogue.labels[v]!r} was left out, since it is {why}. If it is truly "
        "known by the landmark, bring it back with --keep."
        for v, why in leaks.items()
    ]
    return leaks


def _facets(found: Survey, rows: Ints) -> list[Facet]:
    return found.outcome[0].facets(found.outcome[1][rows]) if found.outcome else []


def _suspicions(history: History, study: Study) -> list[str]:
    catalogue, found = history.records.catalogue, []
    fixed = [
        catalogue.labels[v]
        for v in np.unique(catalogue.features[:, 0])
        if v >= 0 and catalogue.kinds[v] == Kind.FIXED
    ]
    if later := [name for name in fixed if FOLLOW_UP.search(words(name))]:
        found.append(
            f"Named like follow-up data, and the same at every visit: {listing(later)}. Leave out "
            "with --ignore whatever is not yet known when the prediction is to be made."
        )
    if study.target and not history.running and not history.records.schedule.marker:
        moments = history.moments
        silence = moments.at - history.log.last[moments.patients]
        gone = silence > moments.elapsed / 4
        usual = np.nanmedian(np.append(silence.clip(0), 0))
        if np.mean(gone & (silence > SILENT * usual) & (moments.elapsed > 0)) > MANY_SILENT:
            found.append(
                f"The records of {gone.mean():.0%} of the patients end well before the "
                "landmark. If they had left or died by then, the estimate is too good: drop "
                "them, or give --time and --event."
            )
    return found


def _described(history: History) -> str:
    catalogue, log = history.records.catalogue, history.log
    windows = [spelled(each, bool(catalogue.unit)) for each in catalogue.windows[1:].tolist()]
    return (
        f"{counted(log.count, 'event')} of {counted(len(log.ids), 'patient')} were read. Those up "
        f"to each prediction gave {len(catalogue.names):,} summaries of "
        f"{counted(len(variables_of(catalogue)), 'variable')}, over the last {', '.join(windows)} "
        "and the whole record."
    )


def variables_of(catalogue: Catalogue) -> Ints:
    used = np.unique(catalogue.features[catalogue.features[:, 2] < Summary.ELAPSED, 0])
    return used[catalogue.kinds[used] < Kind.OCCASIONS]
