"""Sums over those at risk at each event, and their transpose, in time linear in the rows."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from prognos.arrays import Array, Floats, Ints


@dataclass(frozen=True)
class RiskSets:
    """Each cause has a *slot* for each of its events, in order of time, and then empty ones.

    Of `d` tied events, the one in place `l` counts the tied rows at `1 - l/d` (Efron 1977).
    """

    spans: Ints
    """For each cause and row: its first slot, the one after its last, and its event's first tie."""
    first_tie: Ints
    fraction: Floats
    mass: Floats
    """The mean weight of the slot's tied events."""
    times: Floats
    stay: Floats
    follow: Floats
    """After its last slot, a row still counts for its `stay` times the slot's `follow`."""

    @classmethod
    def of(cls, y: Array, events: Floats, lingering: bool) -> RiskSets:
        """With `lingering`, a rival event leaves a row at risk for as long as it would be seen."""
        size = int(np.count_nonzero(events, axis=1).max()) + 1
        spans, first_tie = np.full((*events.shape, 3), -1), np.zeros((len(events), size), int)
        fraction, mass, follow = np.zeros((3, len(events), size))
        times, stay = np.full_like(mass, np.inf), np.zeros(events.shape)
        for k, weights in enumerate(events):
            rows = np.flatnonzero(weights)
            rows, slots = rows[np.argsort(y["time"][rows])], slice(len(rows))
            times[k, slots] = own = y["time"][rows]
            start, stop = np.searchsorted(own, own), np.searchsorted(own, own, "right")
            spans[k, :, 0] = np.searchsorted(own, y["entry"], "right")
            spans[k, :, 1] = np.searchsorted(own, y["time"], "right")
            spans[k, rows, 2] = first_tie[k, slots] = start
            fraction[k, slots] = (np.arange(len(rows)) - start) / (stop - start)
            mass[k, slots] = np.bincount(start, weights[rows])[start] / (stop - start)
            if lingering:
                stay[k] = y["average"] * ((y["cause"] > 0) & (weights == 0))
                follow[k, slots] = 1 / y["average"][rows]
        return cls(spans, first_tie, fraction, mass, times, stay, follow)

    def gather(self, values: Floats) -> Floats:
        """From `(..., causes, rows)` to `(..., causes, slots)`."""
        sums = _gather(
            _stacked(values), self.spans, self.first_tie, self.fraction, self.stay, self.follow
        )
        return sums.reshape(*values.shape[:-1], -1)

    def spread(self, values: Floats) -> Floats:
        sums = _spread(
            _stacked(values), self.spans, self.first_tie, self.fraction, self.stay, self.follow
        )
        return sums.reshape(*values.shape[:-1], -1)


def _stacked(values: Floats) -> Floats:
    return np.ascontiguousarray(values.reshape(-1, *values.shape[-2:]), float)


@njit(cache=True, nogil=True)
def _gather(
    values: Floats, spans: Ints, first_tie: Ints, fraction: Floats, stay: Floats, follow: Floats
) -> Floats:
    stack, causes, rows = values.shape
    slots = fraction.shape[1]
    sums = np.empty((stack, causes, slots))
    for b in range(stack):
        for k in range(causes):
            changes = np.zeros((slots + 1, 3))
            for i in range(rows):
                value, first, last = values[b, k, i], spans[k, i, 0], spans[k, i, 1]
                changes[last, 0] += value
                changes[first, 0] -= value
                changes[spans[k, i, 2], 1] += value
                changes[last, 2] += value * stay[k, i]
            total = 0.0
            for s in range(slots - 1, -1, -1):  # Backward, so that the small late sums stay exact.
                total += changes[s + 1, 0]
                sums[b, k, s] = total - fraction[k, s] * changes[first_tie[k, s], 1]
            total = 0.0
            for s in range(slots):
                total += changes[s, 2]
                sums[b, k, s] += follow[k, s] * total
    return sums


@njit(cache=True, nogil=True)
def _spread(
    values: Floats, spans: Ints, first_tie: Ints, fraction: Floats, stay: Floats, follow: Floats
) -> Floats:
    stack, causes, slots = values.shape
    sums = np.empty((stack, causes, spans.shape[1]))
    for b in range(stack):
        for k in range(causes):
            totals = np.zeros((slots + 1, 3))
            for s in range(slots):
                totals[s + 1, 0] = totals[s, 0] + values[b, k, s]
                totals[first_tie[k, s], 1] += fraction[k, s] * values[b, k, s]
            for s in range(slots - 1, -1, -1):
                totals[s, 2] = totals[s + 1, 2] + follow[k, s] * values[b, k, s]
            for i in range(spans.shape[1]):
                first, last, tie = spans[k, i, 0], spans[k, i, 1], spans[k, i, 2]
                at_risk = totals[last, 0] - totals[first, 0] - totals[tie, 1]
                sums[b, k, i] = at_risk + stay[k, i] * totals[last, 2]
    return sums
