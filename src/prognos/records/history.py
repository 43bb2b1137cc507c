"""A table's rows beside their events."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from prognos.arrays import Array, Floats, Ints, how_many
from prognos.data.cells import category_key
from prognos.data.events.layout import Layout
from prognos.data.events.log import Log
from prognos.data.events.sources import is_folder, read_log
from prognos.data.groups import sameness
from prognos.data.readers import read_table
from prognos.data.request import Request
from prognos.data.table import Cells, Table
from prognos.durations import DATES
from prognos.errors import InputError, counted, listing
from prognos.executor import threads
from prognos.records.catalogue import Kind
from prognos.records.moments import Moments, coded
from prognos.records.stored import Records, Schedule
from prognos.records.summaries import Summariser

REPEATED = 3
"""With so many landmarks for each patient, a table's rows are running predictions."""


@dataclass(frozen=True)
class History:
    records: Records
    log: Log
    moments: Moments

    @classmethod
    def for_predicting(
        cls,
        records: Records,
        data: Any,
        read: Callable[[Any], Table],
        id: str,
        sources: Sequence[Any],
        notes: list[str],
        sheet: str | None,
    ) -> tuple[History, Table]:
        """With the table of patients. If `data` is none, everyone in the events has a row."""
        schedule = records.schedule
        sources, apart = gathered(data, sources, records.doubled, schedule.outcome_codes, sheet)
        table = read(data) if apart else None
        log = log_for(sources, table, id, records.layout, earlier=records)
        given, table = table is not None, with_a_row_each(table, id, log, schedule)
        moments = Moments.first(table, table.require(id, "id"), log, schedule)
        if not given:
            moments = moments.take(~np.isnan(moments.at))
        if not len(moments) or np.isnan(moments.at).any():
            lacking = (
                "no event with the index code" if schedule.index_codes else "no landmark or start"
            )
            where = (
                f"row {table.row_numbers[np.isnan(moments.at).argmax()]}"
                if len(moments)
                else "everyone"
            )
            raise InputError(
                f"{table.source}: {where} has {lacking}, so there is no moment to predict at."
            )
        first = log.series(coded(log, schedule.outcome_codes), happened=True).first(
            moments.patients
        )
        if had := int(np.count_nonzero(first <= moments.at)):
            notes.append(
                f"{counted(had, 'patient')} already had the outcome, as none in training had."
            )
        found = cls(records, log, moments.while_recorded(schedule, log))
        notes += log.notes + found.doubts(moments)
        return found, table

    @cached_property
    def summariser(self) -> Summariser:
        return Summariser(self.records.catalogue, self.log)

    @property
    def running(self) -> bool:
        if self.records.schedule.every:
            return True
        own = self.moments.take(self.moments.ahead == self.moments.ahead[0])
        return len(own) >= REPEATED * how_many(own.patients) and bool(np.ptp(own.elapsed))

    def take(self, places: Array) -> History:
        return replace(self, moments=self.moments.take(places))

    def summaries(self, notes: list[str], jobs: int | None = None) -> Floats:
        with threads(jobs) as executor:
            return self.summariser.of_all(self.moments, executor, notes)

    def timing(self, ahead: bool = False) -> list[tuple[str, Array]]:
        """The columns that tell one patient's rows apart."""
        schedule, moments = self.records.schedule, self.moments
        found = [("time", moments.as_written(self.log))] * bool(schedule.every)
        if ahead and len(schedule.horizons) > 1 and schedule.marker:
            names = np.array(schedule.horizon_names, float)
            found.append(("horizon", names[np.searchsorted(schedule.horizons, moments.ahead)]))
        return found

    def by_horizon(self, columns: dict[str, Array]) -> tuple[dict[str, Array], Ints]:
        """With a marker's horizons side by side; and the first row that each was made from."""
        names = self.records.schedule.horizon_names if self.records.schedule.marker else ()
        rows = np.arange(0, len(self.moments), len(names) or 1)
        if len(names) < 2:
            return columns, rows
        return {
            f"{name}_{horizon}": values[rows + k]
            for k, horizon in enumerate(names)
            for name, values in columns.items()
        }, rows

    def doubts(self, first: Moments) -> list[str]:
        """Whether these events lack what training's had."""
        catalogue, present = self.records.catalogue, self.summariser.places
        if len(present) >= 3 and not (present >= 0).any():
            raise InputError(
                "The events have none of the model's variables, such as "
                f"{listing(catalogue.labels[:3])}. They have "
                f"{listing(each.label for each in self.log.variables[:3])}."
            )
        unlikely = (1 - catalogue.shares.clip(0, 0.9)) ** len(self.log.ids) < 1e-4
        unlikely[present[present >= 0]] = False
        absent = [
            catalogue.labels[v]
            for v in np.flatnonzero(unlikely & (catalogue.kinds < Kind.OCCASIONS))
        ]
        said = f"No one here has {listing(absent)}, as many did in training. Check the spelling."
        return [said] * bool(absent) + unrecorded(first)


def unrecorded(first: Moments) -> list[str]:
    count = int(np.count_nonzero(first.patients < 0))
    return [f"{counted(count, 'row')} of the table had no events at all."] * bool(count)


def gathered(
    data: Any, events: Sequence[Any], doubles: bool, outcome_codes: Sequence[str], sheet: str | None
) -> tuple[list[Any], bool]:
    """All the sources of events, and whether `data` is a table of patients.

    A folder is a source, and so is a table that `doubles` as one when no other is given.
    """
    doubled = doubles and not events
    own = read_table(data, Request(sheet=sheet)) if doubled and sheet else data
    if data is None or is_folder(data) or (doubled and outcome_codes):
        return [*[own] * (data is not None), *events], False
    return [*[own] * doubled, *events], True


def log_for(
    sources: Sequence[Any],
    table: Table | None,
    id: str | None,
    layout: Layout,
    roles: Collection[str] = (),
    earlier: Records | None = None,
) -> Log:
    if not sources:
        raise InputError("This model needs --events too: the patients' records.")
    wanted, known = None, None
    if table is not None and id:
        wanted = set(map(category_key, table.cells(table.require(id, "id")).values))
    if earlier:
        known = {*earlier.catalogue.keys, *earlier.catalogue.parents} - {""}
    log = read_log(
        sources, replace(layout, id=(*layout.id, *filter(None, [id]))), wanted, roles, known
    )
    if earlier and np.isnan(log.first).all():
        log.unit = earlier.clock
    if earlier and log.unit != earlier.clock and {log.unit, earlier.clock} & {"", DATES}:
        before, now = (each or "a unit that is not named" for each in (earlier.clock, log.unit))
        raise InputError(
            f"The times of the model's events were in {before}, and these are in {now}."
        )
    return log


def with_a_row_each(table: Table | None, id: str, log: Log, schedule: Schedule) -> Table:
    """A table of visits is cut to one row a patient, since later rows hold the future."""
    if table is None:
        ids, rows = sorted(log.ids, key=category_key), np.arange(len(log.ids))
        return Table(
            "The events", [id], np.full((len(ids), 1), np.nan), {0: Cells(rows, ids)}, rows + 1
        )
    if not is_of_visits(table, id, log, schedule):
        return table
    return table.take(np.sort(np.unique(occasions(table, id, schedule), return_index=True)[1]))


def is_of_visits(table: Table, id: str, log: Log, schedule: Schedule) -> bool:
    timed = any(table.find(name) is not None for each in log.readers for name in each.time_columns)
    return timed and how_many(occasions(table, id, schedule)) < len(table)


def occasions(table: Table, id: str, schedule: Schedule) -> Ints:
    """Equal for one patient's rows that are predicted at the same moment."""
    if isinstance(schedule.landmark, str):
        return np.arange(len(table))
    named = {"id": id} | ({"index": schedule.index} if schedule.index else {})
    codes = [sameness(table.cells(table.require(name, option))) for option, name in named.items()]
    return np.unique(codes, axis=1, return_inverse=True)[1].ravel()
