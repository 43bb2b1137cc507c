"""Weights that let the rows whose state is known at a time stand for the whole cohort.

A row is seen at `t` if it has entered and is not yet censored. The chance of that is the number at
risk over the Kaplan-Meier survival, up to a constant: one formula for censoring and delayed entry
alike. Where that chance depends on the predictors, each row's weight is tilted by its own.
"""

from collections.abc import Callable

import numpy as np

from prognos.arrays import Array, Floats
from prognos.tasks.timed.curves import LifeTable, amended, at_risk

MOST_TILT = 10.0
"""No row stands for more than this many times the average one, however unlikely it was seen."""
Excess = Callable[[Floats], Floats]
"""From times shaped `(..., rows)` or `(..., 1)` to each row's log tilt."""


def weighted(
    y: Array, weights: Floats, table: LifeTable, times: Floats, excess: Excess | None = None
) -> Array:
    """`y` with the fields that metrics read.

    `known` weighs the state at each of `times`, and `ended` the row's event. In a pair, the row
    that is still at risk weighs the event's `average`, times its own `tilt` between two `times`.
    """

    def average(at: Floats) -> Floats:
        followed = at_risk(y, weights, at)
        surviving = weights.sum() * np.exp(-table.clock(at, left=True))
        return np.divide(surviving, followed, out=np.zeros(len(at)), where=followed > 0)

    def tilt(at: Floats) -> Floats:
        if excess is None:
            return np.ones((1, len(y)))
        return np.exp(np.clip(excess(at), -np.log(MOST_TILT), np.log(MOST_TILT)))

    at, at_exit = times[:, None], average(y["time"])
    ended = at_exit * tilt(y["time"][None])[0] * (y["cause"] > 0)
    followed = average(times)[:, None] * tilt(at) * ((y["entry"] < at) & (at <= y["time"]))
    known = np.where((y["time"] <= at) & (y["cause"] > 0), ended, followed)
    known *= at <= y["time"].max()  # Later, only events are known, and they stand for no one else.
    middles = (at + np.vstack([at[:1], at[:-1]])) / 2
    single = np.float32
    return amended(
        y,
        known=known.T.astype(single),
        ended=ended,
        average=at_exit,
        tilt=tilt(middles).T.astype(single),
    )
