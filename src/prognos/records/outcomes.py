"""Outcomes that the events themselves hold."""

from dataclasses import dataclass

import numpy as np

from prognos.arrays import Array, Floats, Mask
from prognos.data.events.batches import DEATH, END
from prognos.data.events.log import Log, Series
from prognos.errors import InputError, did_you_mean, listing
from prognos.records.history import History
from prognos.records.moments import Moments

FEWEST_DEATHS = 10
"""With fewer, death is taken for censoring, and not for a competing risk."""


@dataclass(frozen=True)
class Onsets:
    """When each patient first had the outcome, died, or passed out of view."""

    outcome: Floats
    death: Floats
    end: Floats

    @classmethod
    def of(cls, log: Log, first: Moments, codes: Mask) -> Onsets:
        patients = first.patients
        outcome, death = (
            log.series(own, True).first(patients) for own in (codes, log.being(DEATH))
        )
        periods = log.series(log.being(END))
        end = periods.first(patients, np.nan_to_num(first.at))
        listed = ~np.isnan(periods.first(patients))
        return cls(outcome, death, np.where(listed, np.fmax(end, first.at), log.last[patients]))

    def follow_up(self, first: Moments, competing: bool | None) -> tuple[Floats, Array]:
        """The time from each patient's start, and how it ended."""
        time = np.fmin.reduce([self.outcome, self.death, self.end])
        had, died = self.outcome == time, (self.death == time) & (self.outcome != time)
        if competing is None:
            competing = bool((died & (time > first.at)).sum() >= FEWEST_DEATHS)
        return time - first.start, np.select(
            [had, died & competing], ["event", "death"], "censored"
        )


def marker_in(log: Log, name: str, columns: list[str]) -> int:
    found = np.flatnonzero(log.named(name) & [not each.parent for each in log.variables])
    if len(found) > 1:
        raise InputError(
            f"--target {name} could be any of {listing(log.variables[v].label for v in found)}. "
            "Name one."
        )
    if not len(found):
        advice = did_you_mean(name, [*columns, *(each.label for each in log.variables)])
        raise InputError(f"Neither the table nor the events have {name!r} (--target). {advice}")
    return int(found[0])


def future_values(history: History, marker: int) -> Floats:
    """The marker's value nearest to each horizon, and within half of it. Without one, NaN."""
    log, moments, place = history.log, history.moments, history.summariser.places[marker]
    events = log.series(np.arange(len(log.variables)) == marker).events
    low, high = history.records.catalogue.limits[place, [0, 3]] if place >= 0 else (-np.inf, np.inf)
    series = Series(events.take((events.value >= low) & (events.value <= high)))
    target = moments.at + moments.ahead
    after = series.passed(moments.patients, target)
    times, values = np.array(
        [series.at(each, moments.patients) for each in (after - 1, after)]
    ).swapaxes(0, 1)
    distance = np.nan_to_num(np.abs(times - target), nan=np.inf)
    nearest = np.where(distance[0] <= distance[1], *values)
    return np.where(distance.min(axis=0) <= moments.ahead / 2, nearest, np.nan)


def treated(log: Log, moments: Moments, every: float, treatment: Mask) -> Mask:
    """Whether it was given from each moment until the next.

    If its stopping is recorded too, by a 0, then it goes on until it is stopped.
    """
    every_record = log.series(treatment)
    given = Series(every_record.events.take(every_record.events.value != 0))
    during = (
        np.diff(
            [
                given.passed(moments.patients, moments.at + lag, False)
                for lag in (0, every - 1e-7 * every)
            ],
            axis=0,
        )[0]
        > 0
    )
    if len(given.events) == len(every_record.events):
        return np.asarray(during)
    time, value = every_record.at(
        every_record.passed(moments.patients, moments.at) - 1, moments.patients
    )
    return np.asarray(during | (~np.isnan(time) & (value != 0)))
