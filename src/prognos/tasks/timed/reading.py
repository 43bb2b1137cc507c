"""From the columns of time, event and entry to a task and its follow-up."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from prognos.arrays import Array, Floats, Ints, Mask
from prognos.data.columns import Date, Number
from prognos.data.identifiers import words
from prognos.data.table import Table
from prognos.durations import SECONDS, unit_in
from prognos.errors import InputError
from prognos.study import Study
from prognos.tasks.base import Task
from prognos.tasks.timed import grids
from prognos.tasks.timed.curves import follow_up
from prognos.tasks.timed.events import Events
from prognos.tasks.timed.grids import spelled
from prognos.tasks.timed.task import Competing, Survival


@dataclass(frozen=True)
class FollowUp:
    """The outcome as read. Its task is settled later, on the rows that are really used."""

    time: Floats
    entry: Floats
    start: Floats
    events: Events
    unit: str
    place: str
    time_place: str

    @classmethod
    def read(cls, table: Table, named: Mapping[str, int], study: Study) -> FollowUp:
        last = named["time"]
        time, dated = _moments(table, last, "time")
        start: Floats = np.zeros(len(table))
        unit = "days" if dated else _unit(table, last) or study.time_unit or ""
        if "start" in named:
            start, alike = _moments(table, named["start"], "time")
            if alike != dated:
                raise InputError(
                    f"{table.place(last)} and {table.names[named['start']]!r} must both hold "
                    "dates, or both numbers (--time START,END)."
                )
        elif dated:
            raise InputError(
                f"{table.place(last)} holds dates. Give the start of follow-up too, as in "
                "--time START,END."
            )
        time = time - start
        backward = "follow-up ends before it starts" if "start" in named else "the time is negative"
        table.demand(last, ~(time < 0), f"{backward}. Correct it, or leave the cell empty")
        entry: Floats = np.zeros(len(table))
        if "entry" in named:
            entry = _entry(table, named["entry"], start if dated else None, time)
        events = Events.read(table, named["event"], study.censored, study.task == "survival")
        _check_gaps(time, events.cause, table.place(last))
        if study.horizon_unit and not unit:
            raise InputError(
                f"{table.place(last)} names no unit, but --horizons do. Give --time-unit."
            )
        if study.horizon_unit and study.horizon_unit != unit:
            factor, unit = SECONDS[unit] / SECONDS[study.horizon_unit], study.horizon_unit
            time, entry = np.round(time * factor, 9), np.round(entry * factor, 9)
        return cls(time, entry, start, events, unit, table.place(named["event"]), table.place(last))

    def after(self, rows: Ints, passed: Floats, longest: float) -> FollowUp:
        """What is left of these rows' follow-up once so much has `passed`, up to the `longest`."""
        left = np.round(self.time[rows] - passed, 9)
        events = replace(self.events, cause=self.events.cause[rows] * (left <= longest))
        time, start = np.minimum(left, longest), self.start[rows]
        return replace(self, time=time, entry=np.zeros(len(rows)), start=start, events=events)

    def unusable(self) -> dict[str, Mask]:
        unknown = np.isnan(self.time) | (self.events.cause < 0)
        instant = (self.entry == self.time) & (self.entry > 0)
        found = {"no outcome": unknown, "no time between entry and exit": instant}
        if len(rest := np.flatnonzero(~unknown & ~instant)):
            origin = grids.origin(self._y(rest, self.events.cause[rest]))
            why = f"an exit by {spelled(origin)}, when too few had entered to be followed"
            found[why] = (self.time <= origin) & (origin > 0)
        return found

    def settle(self, rows: Ints, study: Study) -> tuple[Task, Array]:
        events = self.events.among(rows)
        y = self._y(rows, events.cause)
        if not events.causes:
            raise InputError(
                f"{self.place} has no events, so there is nothing to predict: every row reads as "
                "censored. If that is wrong, say which values mean censored, with --censored."
            )
        if len(events.causes) == 1 and study.task == "competing":
            raise InputError(
                f"{self.place} has one cause, {events.causes[0]!r}, and --task competing needs "
                "more. Drop it, or say which values mean censored, with --censored."
            )
        origin, end = grids.origin(y), float(y["time"].max())
        if end <= origin:
            raise InputError(f"{self.time_place}: no one was followed for any length of time.")
        for horizon in study.horizons:
            if not origin < horizon <= end:
                raise InputError(
                    f"{self.time_place}: the horizon {spelled(horizon)} lies "
                    f"{'beyond' if horizon > end else 'before'} all follow-up, which runs from "
                    f"{origin:.6g} to {end:.6g}. Give --horizons within it, in "
                    f"{self.unit or 'the unit of --time'}."
                )
        horizons = study.horizons or grids.default_horizons(y, origin, self.unit)
        y["entry"] = np.maximum(y["entry"], origin or -np.inf)
        kind = Competing if len(events.causes) > 1 else Survival
        return kind(events.causes, events.censored, horizons, self.unit, (origin,)), y

    def _y(self, rows: Ints, cause: Ints) -> Array:
        return follow_up(self.time[rows], cause, self.entry[rows])


def _moments(table: Table, column: int, option: str) -> tuple[Floats, bool]:
    """Numbers or dates, and whether they are dates. A cell that is neither is refused."""
    number = Number.recognise(table, column)
    if not number and (date := Date.recognise(table, column)):
        return Date(date.order).read(table, column, []), True
    values = Number(unit=number.unit if number else "").read(table, column, [])
    table.demand(column, ~np.isinf(values), f"--{option} cannot be infinite")
    known = values[~np.isnan(values)]
    for scale in 1, 100:  # As in 202403, and 20240331.
        year, month = np.divmod(known // scale, 100)
        if len(known) and ((year >= 1900) & (year <= 2100) & (month >= 1) & (month <= 12)).all():
            raise InputError(
                f"{table.place(column)} holds dates as bare digits, such as {known[0]:.0f}. Write "
                "them as year-month-day, such as 2024-03-31."
            )
    return values, False


def _check_gaps(time: Floats, cause: Ints, place: str) -> None:
    """Without their times, the censored would be set aside, and everyone would seem to die."""
    sides = {"censored rows": np.isnan(time[cause == 0]), "events": np.isnan(time[cause > 0])}
    shares = {name: gaps.mean() for name, gaps in sides.items() if len(gaps) >= 3}
    if len(shares) == 2 and np.ptp(list(shares.values())) > 0.3:
        name = max(shares, key=shares.__getitem__)
        raise InputError(
            f"{place} is empty for {shares[name]:.0%} of the {name}, and leaving them out would "
            "distort every risk. Give each patient's time to the event or else to the last contact."
        )


def _entry(table: Table, column: int, start: Floats | None, time: Floats) -> Floats:
    entry, dated = _moments(table, column, "entry")
    if dated and start is None:
        raise InputError(
            f"{table.place(column)} holds dates, so --time needs two columns of dates too, as in "
            "--time START,END."
        )
    if dated and start is not None:
        entry = np.maximum(entry - start, 0)  # One who joined earlier was followed from the start.
    table.demand(
        column, (entry >= 0) | np.isnan(time), "--entry is missing or negative. 0 is no delay"
    )
    table.demand(column, ~(entry > time), "the entry comes after the end of follow-up")
    return entry


def _unit(table: Table, column: int) -> str:
    kind = Number.recognise(table, column)
    return unit_in(
        words(f"{kind.unit if kind else ''} {re.sub(r'[()[]', ' ', table.names[column])}")
    )
