"""The times that a model stores. They are round, or shared, and so are no one patient's."""

import math

import numpy as np

from prognos.arrays import Array, Floats
from prognos.data.columns import SHARED_BY
from prognos.tasks.timed.curves import at_risk

FEWEST_AT_RISK = 10
MOST_PERIODS = 8
MOST_SCORES = 16
KNOTS = 50
ROUND_STEPS = {"days": (1, 7, 30, 90, 180, 365, 730, 1825), "months": (1, 3, 6, 12, 24, 60)}


def spelled(time: float) -> str:
    """A time as column names have it: 12 and 0.5."""
    return np.format_float_positional(time, trim="-")


def rounded_up(time: float, digits: int = 3) -> float:
    if time <= 0:
        return 0.0
    step = 10.0 ** (math.floor(math.log10(time)) - digits + 1)
    return max(float(f"{math.ceil(round(time / step, 6)) * step:.{digits}g}"), float(time))


def origin(y: Array) -> float:
    """When enough have entered to follow them. Before that, one event could end the curve."""
    entries = np.sort(np.maximum(y["entry"], 0))
    followed = at_risk(y, np.ones(len(y)), np.nextafter(entries, np.inf))
    enough = min(max(FEWEST_AT_RISK, (most := float(followed.max())) / 100), most / 2)
    return rounded_up(float(entries[np.argmax(followed >= enough)]))


def default_horizons(y: Array, start: float, unit: str) -> tuple[float, ...]:
    """Round times near a quarter, a half and the whole of the time that is well observed.

    That ends when nine in ten events have happened, or when few are still followed.
    """
    events, exits = y["time"][y["cause"] > 0], np.sort(y["time"])
    followed = at_risk(y, np.ones(len(y)), exits)
    enough = min(max(FEWEST_AT_RISK, (most := float(followed.max())) / 10), most / 2)
    last = min(np.quantile(events, 0.9, method="higher"), exits[followed >= enough][-1])
    last = max(last, np.quantile(events, 0.25, method="higher"))
    span = (last if last > start else exits[-1]) - start
    step = _round_step(span / 4, unit)
    if (y["time"] % 1 == 0).all():
        step = max(step, 1)
    ends = (start + share * span for share in (0.25, 0.5, 1))
    times = {float(f"{math.floor(end / step + 1e-9) * step:.12g}") for end in ends}
    if max(times) < events.min():
        times.add(min(rounded_up(events.min(), 2), float(exits[-1])))
    return tuple(sorted(time for time in times if time > start)) or (float(start + span),)


def round_steps(start: float, end: float, unit: str) -> Floats:
    """At most six round times for an axis."""
    step = _round_step((end - start) / 2, unit)
    if (end - start) / (finer := _round_step(step * 0.99, unit)) < 6:
        step = finer
    step *= math.ceil((end - start) / step / 5.9)
    return step * np.arange(math.ceil(start / step), math.floor(end / step + 1e-9) + 1, dtype=float)


def _round_step(most: float, unit: str) -> float:
    decimal = [m * 10.0 ** math.floor(math.log10(most)) for m in (1, 2, 5)]
    steps = [step for step in ROUND_STEPS.get(unit, ()) if step <= most] or decimal
    return max(step for step in steps if step <= most * (1 + 1e-9))


def knots(y: Array, start: float) -> Floats:
    """Even steps over follow-up, the means of runs of events, and times that many share."""
    events = np.sort(y["time"][y["cause"] > 0])
    runs = np.array_split(events, np.clip(len(events) // (2 * SHARED_BY), 1, KNOTS))
    means = [run[0] + (run - run[0]).mean() for run in runs if len(run) >= SHARED_BY]
    times, counts = np.unique(events, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[: 2 * KNOTS]
    shared = times[commonest[counts[commonest] >= SHARED_BY]]
    end = max(round(start + rounded_up(y["time"].max() - start, 2), 12), y["time"].max())
    return np.unique([*np.linspace(start, end, KNOTS), *means, *shared])


def period_ends(y: Array, among: Floats, causes: int) -> Floats:
    """Knots that cut follow-up into periods with like numbers of events. More events, more cuts."""
    events = np.sort(y["time"][y["cause"] > 0])
    count = min(round(math.sqrt(len(events)) / 2), MOST_PERIODS, max(MOST_SCORES // causes, 3))
    cuts = among[np.searchsorted(among, events[len(events) * np.arange(1, count) // count])]
    passed, first = np.unique(np.searchsorted(events, cuts, "right"), return_index=True)
    return np.append(cuts[first[passed < len(events)]], among[-1])
