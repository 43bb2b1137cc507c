"""The compiled pass over events. Its work is linear in events and moments, whatever the window."""

import numpy as np
from numba import njit

from prognos.arrays import Floats, Ints
from prognos.records.catalogue import Summary as S

COUNT = len(S)


@njit(cache=True, nogil=True)
def summarise(
    runs: Ints,
    variables: Ints,
    times: Floats,
    values: Floats,
    spans: Ints,
    rows: Ints,
    at: Floats,
    windows: Floats,
    slots: Ints,
    fresh: Floats,
    scale: float,
    out: Floats,
) -> None:
    """Write each run's summaries at the moments in its span, where `slots` says.

    `slots` is shaped `(variables, windows, summaries)`. If `fresh` has rows, it holds for each
    row and variable a further value to count as just measured, or NaN.
    """
    longest = np.max(np.diff(runs))
    sums, queues = np.zeros((longest + 1, 5)), np.empty((2, longest), np.int64)
    found, own = np.empty(COUNT), np.empty(5)
    for run in range(len(runs) - 1):
        t, x, variable = (
            times[runs[run] : runs[run + 1]],
            values[runs[run] : runs[run + 1]],
            variables[run],
        )
        origin = max(t[0], at[spans[run, 0]] - 1e10)
        for i in range(len(t)):
            _add(sums[i], max(t[i] - origin, 0.0), np.float64(x[i]) - x[0], sums[i + 1])
        for w in range(len(windows)):
            wanted = slots[variable, w]
            if wanted.max() < 0:
                continue
            begin = end = tie = low = lows = high = highs = 0
            for m in range(spans[run, 0], spans[run, 1]):
                while end < len(t) and t[end] <= at[m]:
                    while lows > low and x[queues[0, lows - 1]] >= x[end]:
                        lows -= 1
                    while highs > high and x[queues[1, highs - 1]] <= x[end]:
                        highs -= 1
                    queues[0, lows] = queues[1, highs] = end
                    tie = tie if t[tie] == t[end] else end
                    lows, highs, end = lows + 1, highs + 1, end + 1
                while begin < end and t[begin] <= at[m] - windows[w]:
                    low += queues[0, low] == begin
                    high += queues[1, high] == begin
                    begin += 1
                extra = fresh[rows[m], variable] if len(fresh) else np.nan
                count, least, most, last, since = end - begin, np.inf, -np.inf, np.nan, 0.0
                for k in range(5):
                    own[k] = sums[end, k] - sums[begin, k]
                if count:
                    least, most, since = x[queues[0, low]], x[queues[1, high]], at[m] - t[end - 1]
                    last = x[tie]
                    if x[end - 1] != last:  # Simultaneous values count as their mean.
                        last = x[0] + (sums[end, 0] - sums[tie, 0]) / (end - tie)
                if not np.isnan(extra):
                    _add(own, at[m] - origin, extra - x[0], own)
                    count, least, most, last, since = (
                        count + 1,
                        min(least, extra),
                        max(most, extra),
                        extra,
                        0.0,
                    )
                if not count:
                    continue
                first = x[0] if end else extra
                found[S.LAST.value], found[S.FIRST.value], found[S.CHANGE.value] = (
                    last,
                    first,
                    last - first,
                )
                found[S.SINCE.value] = found[S.LATEST.value] = found[S.AGE.value] = since / scale
                _describe(own, count, least, most, x[0], scale, found)
                for summary in range(COUNT):
                    if wanted[summary] >= 0:
                        out[rows[m], wanted[summary]] = found[summary]


@njit(inline="always")
def _add(sums: Floats, time: float, value: float, into: Floats) -> None:
    into[0], into[1], into[2] = sums[0] + value, sums[1] + value * value, sums[2] + time
    into[3], into[4] = sums[3] + time * time, sums[4] + time * value


@njit(inline="always")
def _describe(
    sums: Floats, count: int, least: float, most: float, level: float, scale: float, found: Floats
) -> None:
    """From sums of values less `level`, of times, and of their squares and product."""
    mean, middle = sums[0] / count, sums[2] / count
    varies, reach = most > least, sums[3] - middle * sums[2]
    found[S.EVER.value], found[S.COUNT.value] = 1, count
    found[S.LOWEST.value], found[S.HIGHEST.value] = least, most
    found[S.MEAN.value] = level + mean if varies else least
    found[S.TOTAL.value] = count * found[S.MEAN.value]
    found[S.SPREAD.value] = found[S.TREND.value] = np.nan
    if count > 1:
        found[S.SPREAD.value] = varies * np.sqrt(max(sums[1] - mean * sums[0], 0) / (count - 1))
    if count > 1 and reach > 1e-13 * sums[3] + 1e-13:
        found[S.TREND.value] = varies * scale * (sums[4] - mean * sums[2]) / reach
