"""When each prediction is made."""

from dataclasses import dataclass, replace

import numpy as np

from prognos.arrays import Array, Floats, Ints, Mask
from prognos.data import limits
from prognos.data.events.batches import Times, on_the_clock
from prognos.data.events.log import Log
from prognos.data.table import Table
from prognos.durations import DATES, SECONDS
from prognos.errors import InputError, did_you_mean
from prognos.records.stored import Schedule


@dataclass(frozen=True)
class Moments:
    rows: Ints
    """Of the table."""
    patients: Ints
    """Of the log, or -1 for one who has no events."""
    at: Floats
    start: Floats
    ahead: Floats
    """How far ahead a marker is forecast."""

    @classmethod
    def first(cls, table: Table, id: int, log: Log, schedule: Schedule) -> Moments:
        """Each row's landmark. It is NaN where that, or the start, is not known."""
        patients, dated = log.places_of(table.cells(id)), log.unit == DATES
        start: Floats = np.nan_to_num(log.first[patients]) * dated
        if schedule.index_codes:
            start = log.series(coded(log, schedule.index_codes), happened=True).first(patients)
        elif schedule.index:
            start = _column(table, schedule.index, "index", log, True).values
        at: Floats
        if isinstance(schedule.landmark, str):
            times = _column(table, schedule.landmark, "landmark", log, False)
            at = times.values + start * (dated and times.unit != DATES)
            start = start if schedule.indexed or not dated else np.fmin(log.first[patients], at)
        else:
            at = start + schedule.landmark
        at = np.where(np.isnan(start), np.nan, rounded(at, log))
        return cls(np.arange(len(table)), patients, at, start, np.zeros(len(table)))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def elapsed(self) -> Floats:
        return np.round(self.at - self.start, 6)

    def take(self, places: Array) -> Moments:
        return Moments(*(each[places] for each in vars(self).values()))

    def stepped(self, counts: Floats, every: float, log: Log) -> Moments:
        limits.check_steps(float(counts.sum()))
        usual = float(np.median(counts))
        if (most := counts.max(initial=0)) > max(1000, 100 * usual, float(counts.sum()) / 5):
            raise InputError(
                f"The patient {log.ids[self.patients[counts.argmax()]]!r} would have {most:,.0f} "
                "steps, over 100 times as many as is usual. Check their times."
            )
        places = np.arange(len(self)).repeat(counts.astype(int))
        steps = np.arange(len(places)) - np.searchsorted(places, places)
        return replace(self.take(places), at=rounded(self.at[places] + steps * every, log))

    def while_recorded(self, schedule: Schedule, log: Log) -> Moments:
        """Up to the first step that has seen the patient's last event, and for each horizon."""
        found = self
        if schedule.every:
            left = np.nan_to_num(log.last[self.patients] - self.at).clip(0)
            found = self.stepped(1 + np.ceil(left / schedule.every - 1e-9), schedule.every, log)
        if not schedule.marker:
            return found
        limits.check_steps(len(found) * len(schedule.horizons))
        each = found.take(np.arange(len(found)).repeat(len(schedule.horizons)))
        return replace(each, ahead=np.tile(schedule.horizons, len(found)))

    def as_written(self, log: Log) -> Array:
        """On the events' own clock."""
        if log.unit == DATES:
            return np.round(1000 * self.at).astype(int).astype("datetime64[ms]")
        times = np.round(self.at / SECONDS.get(log.unit, 1), 6)
        return times if (times % 1).any() else times.astype(int)


def rounded(times: Floats, log: Log) -> Floats:
    return on_the_clock(times, "seconds" * bool(log.unit))


def coded(log: Log, codes: tuple[str, ...], option: str = "") -> Mask:
    """The variables that any of the codes names. Given its `option`, each code must name one."""
    found = np.zeros(len(log.variables), bool)
    for code in codes:
        own = log.named(code, with_kinds=True)
        if option and not own.any():
            advice = did_you_mean(code, (each.label for each in log.variables))
            raise InputError(f"No event has the code or the name {code!r} (--{option}). {advice}")
        found |= own
    return found


def _column(table: Table, name: str, option: str, log: Log, absolute: bool) -> Times:
    column, dated = table.require(name, option), log.unit == DATES
    times = Times.read(table, column, "" if dated else log.unit)
    if np.isnan(times.values).all() or not log.count:
        return times
    if times.unit == DATES and not dated:
        raise InputError(f"{table.place(column)} holds dates, but the events' times are numbers.")
    if dated and times.unit != DATES and (absolute or not times.unit):
        unit = "" if absolute else ", or put the unit in its name, as in landmark_hours"
        raise InputError(
            f"{table.place(column)} holds numbers, but the events have dates. Give dates{unit}."
        )
    if times.unit == DATES and {times.zone, log.zone} == {0, 2}:
        which = (
            "names a time zone, and the events do not"
            if times.zone
            else "names no time zone, and the events do"
        )
        raise InputError(
            f"{table.place(column)} {which}. Give both a zone, as in 2024-03-31T08:00+01:00, or "
            "neither."
        )
    if times.unit and not log.unit:
        raise InputError(
            f"{table.place(column)} is in {times.unit}, but the events' times name no unit. Give "
            "--time-unit."
        )
    return times
