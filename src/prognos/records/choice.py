"""Which summaries to offer the search: those that the events are dense enough to give."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prognos.arrays import Floats, Mask
from prognos.data.columns import SHARED_BY
from prognos.data.events.batches import BIRTH, Variable
from prognos.data.events.log import Log
from prognos.data.table import distinct_names
from prognos.durations import DATES, DAY, SECONDS
from prognos.executor import Executor
from prognos.records import values
from prognos.records.catalogue import COURSE, STRETCHES, Catalogue, Kind, Summary
from prognos.records.census import EARLIER, LAST, Census
from prognos.records.moments import Moments
from prognos.records.summaries import last_moments, unbarred

MOST_FEATURES, FEWEST_FEATURES, MOST_CELLS = 2000, 100, 100_000_000
MOST_COURSES = 32
WINDOWS, ENOUGH = 3, 0.25
"""A window gets a summary if so many of those with the variable have values enough in it."""
ROUND = (
    *(60.0 * minutes for minutes in (1, 5, 15, 30)),
    *(3600.0 * hours for hours in (1, 2, 3, 6, 12, 24, 48)),
    *(DAY * days for days in (3, 7, 14, 30, 90, 180)),
    *(SECONDS["years"] * years for years in (1, 2, 5)),
)
NO_QUANTILES: Floats = np.zeros(len(values.MARKS))
NO_MEMORY: Floats = np.array([0.0, 1.0])
WORTH: dict[int, float] = defaultdict(
    lambda: 0.2,
    {Summary.LAST: 3, Summary.EVER: 3, Summary.AGE: 3, Summary.LATEST: 1, Summary.SINCE: 1}
    | {
        Summary.COUNT: 0.6,
        Summary.MEAN: 0.5,
        Summary.HIGHEST: 0.5,
        Summary.LOWEST: 0.5,
        Summary.CHANGE: 0.4,
    },
)
"""Which go first, where there is no room for all."""


@dataclass(frozen=True)
class Entry:
    variable: Variable
    kind: Kind
    share: float
    offered: list[tuple[int, int]]
    quantiles: Floats
    memory: Floats
    delay: float = 0.0


def catalogue_of(
    log: Log,
    moments: Moments,
    barred: tuple[str, ...],
    allowed: Mask | None,
    windows: Sequence[float],
    executor: Executor,
    courses: bool = False,
) -> Catalogue:
    """If only some variables are `allowed`, their families are not counted.

    `courses` are for networks: the commonest measurements' means in each of many stretches of time.
    """
    until = last_moments(moments, log)
    census, patients = Census.of(log, until, executor), max(np.isfinite(until[:-1]).sum(), 1)
    lengths = (until - log.first)[np.isfinite(until - log.first)]
    span = float(np.median(lengths[lengths > 0])) if (lengths > 0).any() else 1.0
    spans = np.array([np.inf, *(sorted(set(windows)) or _windows(census, span, bool(log.unit)))])
    finely = log.unit == DATES and bool((moments.at % DAY).any() or census.timed_finely.any())
    usable = unbarred(log, barred) & (True if allowed is None else allowed)
    entries = [
        _entry(log.variables[v], v, census, spans, span, patients, finely)
        for v in np.flatnonzero(usable & (census.patients >= SHARED_BY)).tolist()
    ]
    entries.sort(key=lambda each: each.variable.key)
    if allowed is None:
        timed = (log.variables[v].family for v in np.flatnonzero(usable & (census.timed > 0)))
        entries += _families(Counter(timed), len(spans))
    unit = "" if not log.unit else "hours" if span <= 14 * DAY else "days"
    room = int(np.clip(MOST_CELLS // len(moments), FEWEST_FEATURES, MOST_FEATURES))
    entries = _within(entries, room)
    repeated = [
        each for each in entries if (0, Summary.MEAN) in each.offered and each.kind == Kind.NUMBER
    ]
    for each in sorted(repeated, key=lambda each: -each.share)[
        : courses * min(MOST_COURSES, room // STRETCHES)
    ]:
        each.offered.extend((0, COURSE + k) for k in range(STRETCHES))
    stretch = courses * float(_rounded(np.array([span / STRETCHES]), bool(log.unit))[0])
    return replace(
        _catalogue(entries, moments, barred, spans, unit), stretch=stretch, finely=finely
    )


def _windows(census: Census, span: float, measured: bool) -> list[float]:
    """From a few of the densest variables' intervals, to half of a usual record."""
    gaps = census.ages[:, EARLIER][census.ages[:, EARLIER] > 0]
    shortest = np.clip(2 * np.quantile(gaps, 0.1) if len(gaps) else span, span / 1000, span / 8)
    wanted = np.geomspace(min(shortest, 90 * DAY if measured else np.inf), span / 2, WINDOWS)
    return sorted(set(_rounded(wanted, measured).tolist()))


def _rounded(lengths: Floats, measured: bool) -> Floats:
    ladder = np.array(ROUND) if measured else np.outer(10.0 ** np.arange(-6, 13), [1, 2, 5]).ravel()
    return ladder[np.abs(np.log(lengths[:, None] / ladder)).argmin(axis=1)]


def _entry(
    variable: Variable,
    v: int,
    census: Census,
    windows: Floats,
    span: float,
    patients: int,
    finely: bool,
) -> Entry:
    ages, sample = census.sample(v)
    kind, quantiles, memory = Kind.CODE, NO_QUANTILES, NO_MEMORY
    if variable.key == BIRTH.key:
        kind = Kind.BIRTH
    elif census.not_one[v] and census.valued[v] >= max(SHARED_BY, census.patients[v] / 2):
        steady = census.repeated[v] >= SHARED_BY and not census.changed[v]
        kind = Kind.FIXED if steady or not census.timed[v] else Kind.NUMBER
        quantiles = values.quantiles_of(sample)
        memory = values.memory_of(ages, sample, quantiles, span)
    had = [(ages[:, [LAST, EARLIER]] < window).sum(axis=0) for window in windows]
    offered = list[tuple[int, int]](
        _offered(kind, variable, bool(census.timed[v]), np.array(had), len(ages))
    )
    delay = (DAY - 1) * (finely and not census.timed_finely[v] and kind != Kind.BIRTH)
    return Entry(variable, kind, census.patients[v] / patients, offered, quantiles, memory, delay)


def _offered(
    kind: Kind, variable: Variable, timed: bool, had: Floats, sampled: int
) -> Iterator[tuple[int, Summary]]:
    """`had` counts, for each window, the sampled patients with one event in it and with two."""
    if kind in (Kind.BIRTH, Kind.FIXED) or not timed:
        yield 0, {Kind.BIRTH: Summary.AGE, Kind.FIXED: Summary.LAST, Kind.CODE: Summary.EVER}[kind]
        return
    yield from (
        (0, each) for each in (Summary.LAST if kind == Kind.NUMBER else Summary.EVER, Summary.SINCE)
    )
    if kind == Kind.CODE:
        yield from [(0, Summary.LATEST)] * bool(variable.parent)
        counted = [had[0, 1], *had[1:, 0]]
        yield from ((w, Summary.COUNT) for w, count in enumerate(counted) if count >= 2 * SHARED_BY)
        return
    once, twice = (had >= max(ENOUGH * sampled, SHARED_BY)).T
    if twice[0]:
        yield from ((0, each) for each in (Summary.FIRST, Summary.CHANGE))
    for window in range(len(had)):
        if twice[window]:
            yield from ((window, Summary(each)) for each in range(Summary.COUNT, Summary.TOTAL + 1))
        elif once[window] or not window:
            yield window, Summary.COUNT


def _families(sizes: Counter[str], windows: int) -> Iterator[Entry]:
    """Aggregates of a table's rows, and of those in turn, as in deep feature synthesis."""
    counts = [(window, Summary.COUNT) for window in range(windows)]
    busy = [(window, Summary.TOTAL) for window in range(windows)]
    deep = [(0, each) for each in (Summary.SINCE, Summary.MEAN, Summary.HIGHEST)]
    for family in sorted(name for name, size in sizes.items() if name and size >= SHARED_BY):
        for kind, offered in (Kind.OCCASIONS, counts + busy + deep), (Kind.NOVELTY, counts):
            yield Entry(Variable(family, family), kind, 1, [*offered], NO_QUANTILES, NO_MEMORY)


def _within(entries: list[Entry], room: int) -> list[Entry]:
    worth = [
        [WORTH[s] * each.share**0.5 / (1 + w / 10) for w, s in each.offered] for each in entries
    ]
    flat = np.array([value for own in worth for value in own])
    kept = iter(np.argsort(np.argsort(-flat, kind="stable")) < room)
    entries = [
        replace(each, offered=[pair for pair in each.offered if next(kept)]) for each in entries
    ]
    return [each for each in entries if each.offered or each.kind >= Kind.OCCASIONS]


def _catalogue(
    entries: list[Entry], moments: Moments, barred: tuple[str, ...], windows: Floats, unit: str
) -> Catalogue:
    variables = [each.variable for each in entries]
    features = [(v, *pair) for v, each in enumerate(entries) for pair in each.offered]
    for summary, own in (Summary.ELAPSED, moments.elapsed), (Summary.AHEAD, moments.ahead):
        features += [(-1, 0, summary)] * bool(np.ptp(own))
    times = Counter(
        (each.variable.label, each.kind >= Kind.OCCASIONS and each.kind) for each in entries
    )
    labels = [f"{v.label} [{v.key}]" if times[v.label, False] > 1 else v.label for v in variables]
    quantiles = np.array([each.quantiles for each in entries]).reshape(-1, len(values.MARKS))
    found = Catalogue(
        tuple(each.key for each in variables),
        tuple(labels),
        np.array([each.kind for each in entries], int),
        tuple(each.parent for each in variables),
        np.array(list(map(values.limits_of, quantiles)), np.float32).reshape(-1, 4),
        np.array([each.delay for each in entries], float),
        np.array([each.share for each in entries], float).round(1),
        quantiles,
        np.array([each.memory for each in entries]).reshape(-1, 2),
        barred,
        windows,
        unit,
        np.array(features, int).reshape(-1, 3),
    )
    return replace(found, names=tuple(distinct_names(found.described())))
