"""Follow-up, and what it shows without any model.

A row is at risk at `t` if `entry < t <= time`. So one that is censored at `t` outlasted the events
at `t`, and one that has been followed from the start has an `entry` of minus infinity.
"""

from dataclasses import dataclass

import numpy as np

from prognos.arrays import Array, Floats, Ints


def follow_up(time: Floats, cause: Ints, entry: Floats | None = None) -> Array:
    """Records of `time`, `entry` and `cause`, which counts from 1 and is 0 for a censored row."""
    entry = np.zeros(len(time)) if entry is None else entry
    return records(time=time.astype(float), entry=np.where(entry > 0, entry, -np.inf), cause=cause)


def records(**fields: Array) -> Array:
    """One array with these fields, which may each have several values for a row."""
    kinds = [(name, values.dtype, values.shape[1:]) for name, values in fields.items()]
    made = np.empty(len(fields["time"]), np.dtype(kinds, align=True))
    for name, values in fields.items():
        made[name] = values
    return made


def amended(y: Array, **fields: Array) -> Array:
    return records(**{name: y[name] for name in y.dtype.names or ()} | fields)


def at_risk(y: Array, weights: Floats, times: Floats) -> Floats:
    def from_then_on(moments: Floats) -> Floats:
        order = np.argsort(moments)
        later = np.append(np.cumsum(weights[order][::-1], dtype=float)[::-1], 0)
        return later[np.searchsorted(moments[order], times)]

    return np.maximum(from_then_on(y["time"]) - from_then_on(y["entry"]), 0)


@dataclass(frozen=True)
class LifeTable:
    """The estimates of Kaplan and Meier (1958), and of Aalen and Johansen (1978)."""

    times: Floats
    """Each distinct time of an event."""
    events: Floats
    """Shaped `(causes, times)`."""
    at_risk: Floats

    @classmethod
    def of(cls, y: Array, weights: Floats, causes: int) -> LifeTable:
        ended = y["cause"] > 0
        times, which = np.unique(y["time"][ended], return_inverse=True)
        cells = (y["cause"][ended] - 1) * len(times) + which
        totals = np.bincount(cells, weights[ended], causes * len(times))
        events = totals.astype(float).reshape(causes, -1)
        return cls(times, events, np.maximum(at_risk(y, weights, times), events.sum(axis=0)))

    @property
    def shares(self) -> Floats:
        """What share of those at risk had an event at each time."""
        return self.events.sum(axis=0) / self.at_risk

    def incidence(self, at: Floats) -> Floats:
        """The chance of each cause by these times, shaped `(causes, times)`."""
        before = np.cumprod(np.append(1, 1 - self.shares))[:-1]
        return self._summed(before * self.events / self.at_risk, at, left=False)

    def clock(self, at: Floats, left: bool = False) -> Floats:
        """Minus the log of survival by these times, or with `left`, until just before them."""
        return self._summed(self._steps, at, left)

    def unspent(self, at: Floats) -> Floats:
        """How much of its own time's step on the clock an event leaves, which is about half.

        With that, a constant rate of one is the likeliest, however many events are tied.
        """
        which = np.searchsorted(self.times, at)
        return np.maximum(self._steps[which] / self.shares[which] - 1, 0)

    @property
    def _steps(self) -> Floats:
        return -np.log1p(-np.minimum(self.shares, 0.99))  # The last to be at risk may all die.

    def _summed(self, steps: Floats, at: Floats, left: bool) -> Floats:
        passed = np.searchsorted(self.times, at, "left" if left else "right")
        return np.insert(np.cumsum(steps, axis=-1), 0, 0, axis=-1)[..., passed]
