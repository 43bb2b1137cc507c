"""Censoring and late entry as outcomes of their own, which may depend on the patient."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from prognos.arrays import Array, Floats
from prognos.tasks.timed.curves import LifeTable, follow_up
from prognos.tasks.timed.task import Survival
from prognos.tasks.timed.weights import MOST_TILT

FEWEST = 20
"""Of the censorings, or late entries, that a model is fitted to."""
UNSEEN = 0.03


@dataclass(frozen=True)
class Nuisance:
    """One way to go unseen. Its task's time is `sign * time + offset`."""

    task: Survival
    y: Array
    table: LifeTable
    sign: int
    offset: float

    def excess(self, rates: Floats, at: Floats) -> Floats:
        """The hazard that these rates add up to by these times, while it bears on being seen."""
        until = self.table.clock(self.sign * at + self.offset, left=self.sign > 0)
        since = self.table.clock(self.y["entry"]) * (self.sign > 0)
        spent = np.maximum(self.task.spent(until) - self.task.spent(since[None]), 0)
        return np.asarray((spent * rates[:, None]).sum(axis=0))


def nuisances(task: Survival, y: Array, weights: Floats) -> dict[str, Nuisance]:
    """Censoring before the last horizon; and entry, whose hazard runs backward in time."""
    last, found = task.horizons[-1], {}
    lost = (y["cause"] == 0) & (y["time"] < last)
    end = 1.01 * y["time"].max()
    outcomes = {
        "censoring": (follow_up(y["time"], lost.astype(int), y["entry"]), 1, 0.0),
        "entry": (
            follow_up(
                end - np.maximum(y["entry"], 0), 1 * (y["entry"] > task.origin), end - y["time"]
            ),
            -1,
            end,
        ),
    }
    for name, (own, sign, offset) in outcomes.items():
        if np.count_nonzero(own["cause"]) >= FEWEST:
            fitted = Survival((name,), (), (own["time"].max(),)).fitted_to(own, weights, None)
            table = LifeTable.of(own, weights, 1)
            found[name] = Nuisance(fitted, fitted.prepared(own, weights), table, sign, offset)
    return found


def correctable(task: Survival, nuisance: Nuisance, rates: Floats) -> bool:
    """Whether nearly every kind of patient has a fair chance of being seen at every time.

    Otherwise no one can stand for them, and tilts would only unbalance the cases and the rest.
    """
    extreme = np.abs(nuisance.excess(rates, task.times[:, None])) > np.log(MOST_TILT)
    return bool(extreme.any(axis=0).mean() <= UNSEEN)


def tilted(
    task: Survival,
    y: Array,
    weights: Floats,
    found: Mapping[str, Nuisance],
    rates: Mapping[str, Floats],
) -> Array:
    """`y` with weights that follow each row's `rates`, which are those above the average."""
    return task.prepared(
        y,
        weights,
        lambda at: np.sum([found[name].excess(rates[name], at) for name in rates], axis=0),
    )
