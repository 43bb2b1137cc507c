"""Conformal prediction from held-out scores, and the small models of error that it rests on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from prognos.arrays import Array, Floats, Ints, how_many
from prognos.assess.evidence import Evidence
from prognos.clock import Deadline
from prognos.cohort import effective_size
from prognos.data.columns import SHARED_BY
from prognos.executor import Executor
from prognos.learners.boosting import Boosting, Problem
from prognos.model.forms import Apply, Chain, Form, Select, Sum, constant
from prognos.model.uncertainty import COVERAGES, Interval, Onset, Sets, Uncertainty, level_of
from prognos.search.pipeline import generator
from prognos.tasks import Survival

FEWEST_TO_SEARCH = 150
FEWEST_IN_A_CLASS = 15
CHOOSING_SHARE = 0.3
FOLDS, MOST_COLUMNS, MOST_ROWS = 3, 30, 10_000


def margins(scores: Floats, weights: Floats, groups: Ints) -> Floats:
    """For each coverage, the score that so many new patients will not exceed.

    Its rank allows for the number of independent patients, and with too few it is infinite.
    """
    size = effective_size(groups, weights)
    ranks = np.ceil((size + 1) * COVERAGES - 1e-9) / max(size, 1e-9)
    order = np.argsort(scores)
    reached = np.searchsorted(np.cumsum(weights[order]), (ranks - 1e-9) * weights.sum())
    return np.append(scores[order], np.inf)[np.where(ranks > 1 + 1e-9, -1, reached)]


@dataclass(frozen=True)
class SideModel:
    """Boosted trees on the leading predictors and the model's own scores."""

    select: Select
    x: Floats

    @classmethod
    def on(cls, evidence: Evidence, rows: Ints, scores: Floats) -> SideModel:
        """For these rows of the cohort."""
        return cls.of(evidence.table.x, evidence.relied_on(), rows, scores)

    @classmethod
    def of(cls, x: Floats, ranked: Ints, rows: Ints, scores: Floats) -> SideModel:
        width = x.shape[1] + len(scores)
        # A few rows could not tell which of many columns matter.
        columns = ranked[: min(MOST_COLUMNS, len(rows) // 25)]
        select = Select(np.append(columns, np.arange(x.shape[1], width)), width)
        return cls(select, np.hstack([x[np.ix_(rows, columns)], scores.T]).astype(np.float32))

    def fit(
        self, rows: Ints, values: Floats, weights: Floats, quantile: float | None = None
    ) -> Form:
        """Of the mean of positive values, or of a quantile. The form reads `x`."""
        rows = rows[:: 1 + len(rows) // MOST_ROWS]
        values, weights = values[rows], weights[rows]
        objective: dict[str, Any] = {"objective": "quantile", "alpha": quantile}
        if quantile is None:
            values, objective = (
                np.maximum(values, 1e-3 * values.mean() + 1e-30),
                {"objective": "gamma"},
            )
        null = np.log(values.mean()) if quantile is None else np.quantile(values, quantile)
        problem = Problem(
            self.x[rows], np.full(1, null, np.float32), (objective, values), weights, Deadline()
        )
        leaves = 4 if len(rows) < 2000 else 8
        learner = Boosting(leaves, 40, 0.1, leaf_rows=100, column_share=0.7, bins=31)
        trees = learner.path(problem, generator("side")).form(-1)
        return Chain((trees, Apply("exp"))) if quantile is None else trees


def interval(
    evidence: Evidence, coverage: float, executor: Executor, deadline: Deadline
) -> Uncertainty:
    """The narrowest of three conformity scores, chosen on some rows and calibrated on the rest.

    This is the search of AutoNCP (Zhang, Zame and van der Schaar 2020). Each row's spread or
    quantiles come from side models that were fitted without it.
    """
    y, weights, groups = evidence.y, evidence.weights, evidence.groups
    errors = y - evidence.task.respond(evidence.scores)[0]
    unit = float(np.abs(errors).mean()) + 1e-30
    errors, least = errors / unit, 0.2
    side = SideModel.on(evidence, evidence.rows, evidence.scores)
    even: tuple[Form, Floats] = constant(side.x.shape[1], np.ones(1, np.float32)), np.ones(len(y))
    ways, calibrating = {"absolute": (even, even)}, np.ones(len(y), bool)

    def crossed(values: Floats, quantile: float | None) -> tuple[Form, Floats]:
        fold, found = (FOLDS * evidence.dealt("spread")).astype(int), np.empty(len(y))
        rows = [np.flatnonzero(fold != k) for k in range(FOLDS)]
        forms = tuple(executor.map(lambda each: side.fit(each, values, weights, quantile), rows))
        for k, form in enumerate(forms):
            found[fold == k] = form(side.x[fold == k])[:, 0]
        return Sum(forms, np.full(FOLDS, 1 / FOLDS)), np.maximum(found, least)

    if effective_size(groups, weights) >= FEWEST_TO_SEARCH and not deadline.passed:
        spread, tail = crossed(np.abs(errors), None), (1 + coverage) / 2
        ways |= {
            "scaled": (spread, spread),
            "quantile": (crossed(-errors, tail), crossed(errors, tail)),
        }
        calibrating = evidence.dealt("conformal") >= CHOOSING_SHARE

    def margins_of(way: str, rows: Array) -> Floats:
        (_, below), (_, above) = ways[way]
        return margins(
            np.maximum(-errors / below, errors / above)[rows], weights[rows], groups[rows]
        )

    def width(way: str) -> float:
        reach = np.average(ways[way][0][1] + ways[way][1][1], weights=weights)
        return float(reach * margins_of(way, ~calibrating)[level_of(coverage)])

    best = min(ways, key=width) if len(ways) > 1 else "absolute"
    below, above = (Chain((side.select, form)) for form, _ in ways[best])
    # An extreme that many patients share is the end of a scale.
    ends = [
        end if np.sum(y == end) >= SHARED_BY else np.inf * sign
        for end, sign in ((y.min(), -1), (y.max(), 1))
    ]
    return Interval(
        best, below, above, least, unit * margins_of(best, calibrating), np.array(ends, float)
    )


def sets(
    evidence: Evidence, coverage: float, executor: Executor, deadline: Deadline
) -> Uncertainty:
    """Each class that is large enough is covered by itself. The rest share the lowest threshold."""
    y, p = evidence.y, evidence.task.respond(evidence.scores)
    weights, groups = evidence.cohort.weights[evidence.rows], evidence.groups

    def thresholds(rows: Array) -> Floats:
        return -margins(-p[y, np.arange(len(y))][rows], weights[rows], groups[rows])

    def large(rows: Array) -> bool:
        return how_many(groups[rows]) >= FEWEST_IN_A_CLASS

    own = [large(y == k) for k in range(len(p))]
    rest = ~np.array(own)[y]
    shared = thresholds(np.ones(len(y), bool))
    if large(rest):
        shared = np.minimum(shared, thresholds(rest))
    found = [thresholds(y == k) if enough else shared for k, enough in enumerate(own)]
    return Sets(np.maximum(np.column_stack(found), 0))


def onset(
    evidence: Evidence, coverage: float, executor: Executor, deadline: Deadline
) -> Uncertainty:
    """A lower bound on the time to any event, weighted for censoring (Gui and others 2024)."""
    task, y = evidence.task, evidence.y
    assert isinstance(task, Survival)
    spent = task.spent(np.interp(y["time"], task.knots, task.clock))
    hazard = (task.rates(evidence.scores).sum(axis=0) * spent).sum(axis=0)
    early = (y["cause"] > 0) & (y["time"] <= task.horizons[-1])
    weights = evidence.weights * y["known"][:, -1]
    bounds = -margins(np.where(early, -hazard, -np.inf), weights, evidence.groups)
    return Onset(np.clip(bounds, 0, 1e9), task.horizons[-1])


CONFORMAL: dict[str, Callable[[Evidence, float, Executor, Deadline], Uncertainty]] = {
    "Interval": interval,
    "Sets": sets,
    "Onset": onset,
}
