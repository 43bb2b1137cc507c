"""What to measure next, and when, as Deep Sensing frames it (Yoon, Zame and van der Schaar 2018).

A measurement's expected gain is the variance of the prediction that it would settle: the square of
how far the prediction moves with the value, times how uncertain the value has become.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prognos.arrays import Array, Floats, Ints
from prognos.data.events.log import Series, Shard
from prognos.records.history import History
from prognos.records.moments import Moments
from prognos.records.stored import Records
from prognos.records.values import MARKS, likeness, normal_scores

MOST_TESTS, WAITS = 20, 25
WORTHWHILE = 0.1
"""A test of the usual cost is due once it would move a prediction by this share of their spread."""


def priced(
    records: Records, prices: dict[str, tuple[float, Ints]], reliance: Floats, spread: float
) -> Records:
    """With these tests; or, without any, with the leading variables at a cost of one each."""
    catalogue = records.catalogue
    if not prices:
        amounts = np.bincount(catalogue.features[:, 0] + 1, reliance, len(catalogue.keys) + 1)[1:]
        amounts *= np.isin(np.arange(len(amounts)), list(catalogue.measured.values()))
        leading = np.argsort(-amounts, kind="stable")[: min(MOST_TESTS, np.count_nonzero(amounts))]
        prices = {catalogue.labels[v]: (1.0, np.array([v])) for v in np.sort(leading)}
    costs = tuple(cost for cost, _ in prices.values())
    worth = (WORTHWHILE * spread) ** 2 / float(np.median(costs or [1]))
    return replace(
        records, tests={name: own for name, (_, own) in prices.items()}, costs=costs, worth=worth
    )


@dataclass(frozen=True)
class Sensor:
    history: History
    columns: Ints
    """Where the summaries are, in the rows that `predict` takes."""
    predict: Callable[[Floats], Floats]
    """It gives one number for each row."""

    @cached_property
    def members(self) -> Floats:
        """Which variables each test measures."""
        variables = np.arange(len(self.history.records.catalogue.keys))
        return np.array(
            [np.isin(variables, own) for own in self.history.records.tests.values()], float
        )

    def gains(self, shard: Shard, moments: Moments, x: Floats, waits: Floats) -> Floats:
        """Each test's, after each wait without news, shaped `(waits, rows, tests)`."""
        catalogue, summariser = self.history.records.catalogue, self.history.summariser
        measured, events = np.flatnonzero(self.members.any(axis=0)), summariser.cleaned(shard)
        ages = np.full((len(moments), len(catalogue.keys)), np.nan)
        results = np.stack([ages, ages])
        for v in measured.tolist():
            series, quantiles = Series(events.take(events.variable == v)), catalogue.quantiles[v]
            time, last = series.at(
                series.passed(moments.patients, moments.at) - 1, moments.patients
            )
            z = np.nan_to_num(normal_scores(last, quantiles))
            low, middle, high = (np.interp(z + step, MARKS, quantiles) for step in (-1, 0, 1))
            # At the ends of the usual range, the step outward is as long as the one inward.
            low, high = (
                np.where(z <= -1, 2 * middle - high, low),
                np.where(z >= 1, 2 * middle - low, high),
            )
            results[:, :, v] = np.array([low, high]) + np.nan_to_num(last - middle)
            ages[:, v] = moments.at - time
        found = np.zeros_like(results)
        for fresh, predicted in zip(results, found, strict=True):
            summaries, changed = summariser.of(shard, moments, fresh), x.copy()
            for v in measured.tolist():
                own = catalogue.of_variables(np.array([v]))
                changed[:, self.columns[own]] = summaries[:, own]
                predicted[:, v] = self.predict(changed)
                changed[:, self.columns[own]] = x[:, self.columns[own]]
        unknown = 1 - likeness(catalogue.memory, ages + waits[..., None]) ** 2
        return np.asarray(np.square((found[1] - found[0]) / 2) * unknown @ self.members.T)

    def advice(self, x: Floats) -> tuple[Array, Floats, Floats]:
        """The test that is due soonest, how far it may move the prediction, and the wait.

        If none falls due within the longest window, it is the one that now gives most for its cost.
        """
        records, moments = self.history.records, self.history.moments
        longest = records.catalogue.windows[-1]
        waits = np.linspace(0, longest if np.isfinite(longest) else 0, WAITS)
        gains = self.gains(
            self.history.log.of_patients(moments.patients), moments, x, waits[:, None]
        )
        values, rows = gains / records.costs, np.arange(len(moments))
        due = (values >= records.worth).any(axis=2)
        when = due.argmax(axis=0)
        best = values[when, rows].argmax(axis=1)
        wait = np.where(due.any(axis=0), waits[when] / records.catalogue.scale, np.nan)
        return np.array(list(records.tests), object)[best], np.sqrt(gains[when, rows, best]), wait
