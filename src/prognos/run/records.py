"""A study with events: its patients are surveyed, and then each gets a row for each prediction."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from prognos.arrays import Floats, Ints, Mask
from prognos.blocks.table import TableBlock
from prognos.data.events.layout import time_like
from prognos.data.events.log import Log
from prognos.data.events.sources import is_folder
from prognos.data.groups import by_first_appearance, sameness
from prognos.data.table import Table
from prognos.durations import DATES, SECONDS
from prognos.errors import InputError, counted
from prognos.executor import threads
from prognos.model.model import Model
from prognos.records.choice import catalogue_of
from prognos.records.history import (
    History,
    gathered,
    is_of_visits,
    log_for,
    occasions,
    unrecorded,
    with_a_row_each,
)
from prognos.records.moments import Moments, coded
from prognos.records.outcomes import Onsets, future_values, marker_in
from prognos.records.stored import Records, Schedule
from prognos.run.named import OUTCOME, ROLES, span_of
from prognos.run.restricted import wants_grid
from prognos.run.schedule import id_in, layout_of, length, schedule_of
from prognos.run.summarised import with_summaries
from prognos.run.survey import FEWEST_PATIENTS, Survey, read_for, settled, survey
from prognos.run.variables import options_apart
from prognos.study import Study
from prognos.tasks import Competing
from prognos.tasks.outcome import Outcome
from prognos.tasks.timed.reading import FollowUp

BEYOND_HORIZON = 1.25
"""Each step of a running prediction is followed for so many times the last horizon."""
VISITED = "read from the events, since the table has a row for each visit"


@dataclass
class Flow:
    """The rows that are set aside, by what they had."""

    counts: dict[str, int]

    def kept(self, source: str, aside: dict[str, Mask]) -> Ints:
        usable = np.ones(len(next(iter(aside.values()))), bool)
        for why, rows in aside.items():
            if count := int(np.count_nonzero(rows & usable)):
                self.counts[why] = count
            usable &= ~rows
        if usable.sum() < FEWEST_PATIENTS:
            lost = "; ".join(f"{count:,} with {why}" for why, count in self.counts.items())
            raise InputError(
                f"{source} leaves {counted(int(usable.sum()), 'row')} to predict for, and at least "
                f"{FEWEST_PATIENTS} are needed."
                + f" Set aside: {lost}. Check --landmark, and the units."
                * bool(lost)
            )
        return np.flatnonzero(usable)


def survey_records(data: Any, study: Study, earlier: Model | None) -> Survey:
    before = earlier.records if earlier else None
    if earlier and not before:
        raise InputError("This model was fitted without --events. Drop it.")
    codes = before.schedule.outcome_codes if before else study.outcome_code
    sources, apart = gathered(
        data, study.events, before is None or before.doubled, codes, study.sheet
    )
    given = read_for(data, study, earlier) if apart else None
    id, layout = study.id or (None if given is None else id_in(given)), layout_of(study, before)
    roles = _role_names(study, given)
    log = log_for(sources, given, id, layout, roles, before)
    if np.isnan(log.first).all():
        raise InputError(
            "No event has a time. Give --events, and name the times with --event-time."
        )
    schedule = before.schedule if before else schedule_of(study, given, log)
    id, flow = id or log.readers[0].id, Flow({})
    among = not study.events or any(
        each is data or (isinstance(each, str | Path) and str(each) == str(data))
        for each in study.events
    )
    if given is not None and not among and not before:
        _check_not_visits(given, id, schedule, roles)
    table = _patients(given, id, log, schedule, study)
    own, barred, allowed = options_apart(study, table, log, schedule, id, roles)
    first = Moments.first(table, table.require(id, "id"), log, schedule)
    table, own, first = _at_risk(table, own, first, log, schedule, flow, earlier)
    found = survey(table, own, earlier)
    first = replace(
        first.take(np.isin(table.row_numbers, found.table.row_numbers)),
        rows=np.arange(len(found.table)),
    )
    column: Outcome | FollowUp | None = None
    if "time" in found.named:
        moments, column = _followed(
            FollowUp.read(found.table, found.named, own), first, log, schedule, study, flow
        )
    elif study.treatment and schedule.every:
        moments = first.stepped(np.full(len(first), _steps(schedule)), schedule.every, log)
    else:
        moments = first.while_recorded(schedule, log)
    if before is None:
        windows = [length(each, "windows", log) for each in study.windows]
        with threads(study.jobs) as executor:
            catalogue = catalogue_of(
                log, moments, barred, allowed, windows, executor, wants_grid(study)
            )
        assumed = replace(layout, unit=layout.unit or log.unit * (log.unit != DATES))
        records = Records(
            assumed, log.unit, schedule, catalogue, not (study.events or is_folder(data))
        )
    history = History(before or records, log, moments)
    warnings = [
        f"Set aside: {counted(count, 'row')} with {why}." for why, count in flow.counts.items()
    ]
    warnings += log.notes + (history.doubts(first) if before else unrecorded(first))
    if schedule.marker:
        history, column = _forecast(history, found.table)
    found = replace(found, flow=found.flow | flow.counts, warnings=found.warnings + warnings)
    stepped = _expanded(found, history.moments.rows)
    if column:
        outcome = settled(column, np.arange(len(history.moments)), study, earlier)
        stepped = replace(stepped, outcome=outcome)
    return with_summaries(stepped, found, history, study, earlier is not None)


def _role_names(study: Study, table: Table | None) -> list[str]:
    names = [getattr(study, role) for role in ROLES if role not in ("id", "landmark")]
    names += span_of(table, study.time) if table is not None and study.time else []
    return [name for name in names if name]


def _check_not_visits(table: Table, id: str, schedule: Schedule, roles: list[str]) -> None:
    """Its later rows would bring the future to the landmark."""
    rows = occasions(table, id, schedule)
    for column in time_like(table, roles):
        if np.unique([rows, sameness(table.cells(column))], axis=1).shape[1] > rows.max() + 1:
            raise InputError(
                f"{table.place(column)} changes from one of a patient's rows to another. If they "
                "are visits, give this file with --events too. If each is a prediction of its own, "
                "name its time with --landmark COL or --index COL."
            )


def _patients(given: Table | None, id: str, log: Log, schedule: Schedule, study: Study) -> Table:
    table = with_a_row_each(given, id, log, schedule)
    if given is None or not is_of_visits(given, id, log, schedule):
        return table
    patients = occasions(given, id, schedule)
    for name in filter(None, (getattr(study, role) for role in OUTCOME[bool(schedule.marker) :])):
        if (column := given.find(name)) is not None:
            pairs = np.unique([patients, sameness(given.cells(column))], axis=1)
            if pairs.shape[1] > len(table):
                raise InputError(
                    f"{given.place(column)} changes from one of a patient's rows to another. To "
                    "predict each row, name its time with --landmark COL; for a later value, give "
                    "--horizons."
                )
    return replace(table, withheld=dict.fromkeys(range(len(table.names)), VISITED))


def _at_risk(
    table: Table,
    study: Study,
    first: Moments,
    log: Log,
    schedule: Schedule,
    flow: Flow,
    earlier: Model | None,
) -> tuple[Table, Study, Moments]:
    """Those who reached the landmark, with any outcome that the events give as two more columns."""
    codes = coded(log, schedule.outcome_codes)
    onsets = Onsets.of(log, first, codes)
    unknown = "no index event" if schedule.index_codes else "no landmark or start"
    aside = {unknown: np.isnan(first.at), "the outcome by the landmark": onsets.outcome <= first.at}
    aside["death by the landmark"] = onsets.death <= first.at
    if schedule.outcome_codes:
        competing = (
            isinstance(earlier.task, Competing)
            if earlier
            else {"survival": False, "competing": True}.get(str(study.task))
        )
        time, status = onsets.follow_up(first, competing)
        aside["no follow-up after the landmark"] = ~(time > first.elapsed)
        unit = "days" if log.unit == DATES else log.unit
        labels = sorted(log.variables[v].label for v in np.flatnonzero(codes))
        name = labels[0] if len(labels) == 1 else ", ".join(schedule.outcome_codes)
        time = np.round(time / SECONDS.get(unit, 1), 9)
        table = table.with_column(f"follow-up {unit}".strip(), time).with_column(name, status)
        censored = ("censored",) * ("censored" in status[~np.any(list(aside.values()), axis=0)])
        study = study.model_copy(
            update={"time": table.names[-2], "event": table.names[-1], "censored": censored}
        )
    kept = flow.kept(table.source, aside)
    return table.take(kept), study, first.take(kept)


def _steps(schedule: Schedule) -> float:
    return float(np.round(schedule.horizons[-1] / schedule.every))


def _followed(
    whole: FollowUp, first: Moments, log: Log, schedule: Schedule, study: Study, flow: Flow
) -> tuple[Moments, FollowUp]:
    """Each step at risk, with the follow-up that is left: landmarking (van Houwelingen 2007)."""
    if log.unit and not whole.unit:
        raise InputError(
            f"{whole.time_place} names no unit, and the events have dates. Give --time-unit."
        )
    scale = SECONDS[whole.unit] if log.unit else 1.0
    passed = np.round((first.at - first.start) / scale, 9)
    aside = {"follow-up that had ended by the landmark": whole.time <= passed}
    aside["an entry after the landmark"] = (whole.entry > passed) & (whole.entry > 0)
    moments, longest = first.take(kept := flow.kept(whole.time_place, aside)), np.inf
    if schedule.every:
        counts = np.ceil((whole.time - passed)[kept] * scale / schedule.every - 1e-7).clip(1)
        moments = moments.stepped(
            np.minimum(counts, _steps(schedule) if study.treatment else np.inf), schedule.every, log
        )
        longest = BEYOND_HORIZON * max(study.horizons, default=np.inf)
    return moments, whole.after(moments.rows, (moments.at - moments.start) / scale, longest)


def _forecast(history: History, table: Table) -> tuple[History, Outcome]:
    name, log = history.records.schedule.marker, history.log
    marker = marker_in(log, name, table.names)
    values: Floats = future_values(history, marker)
    known = Flow({}).kept(
        table.source, {f"no value of {name!r} near the horizon": np.isnan(values)}
    )
    own = Table(table.source, [log.variables[marker].label], values[known, None], {}, known + 1)
    return history.take(known), Outcome(
        own.cells(0), own.names[0], f"The variable {name!r}", values[known]
    )


def _expanded(found: Survey, rows: Ints) -> Survey:
    block, outcome = found.predictors.block, found.outcome
    return replace(
        found,
        table=found.table.take(rows),
        outcome=outcome and (outcome[0], outcome[1][rows]),
        weights=found.weights[rows],
        groups=by_first_appearance(found.groups[rows]),
        predictors=replace(found.predictors, block=TableBlock(block.schema, block.read(rows))),
        originals=np.arange(len(rows)),
        features=[replace(each, omics=each.omics.take(rows)) for each in found.features],
        genotypes=found.genotypes and found.genotypes.take(rows),
        arms=found.arms and found.arms.take(rows),
    )
