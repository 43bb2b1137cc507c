"""Average effects by augmented inverse weighting (Robins, Rotnitzky and Zhao 1994)."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, stdtr, stdtrit

from prognos.arrays import Floats, Ints, Mask, how_many
from prognos.assess.intervals import Estimate
from prognos.cohort import effective_size
from prognos.data.columns import SHARED_BY
from prognos.effects.assignment import Assignment
from prognos.effects.outcomes import Outcomes
from prognos.tasks.endpoints import Endpoint

ASTRAY = 0.15
"""How far from one the mean weight for censoring may lie in a part of an arm."""
REMAINDER = math.sqrt(2)
"""An arm's bias is about the product of its two models' errors, and two arms' biases add up."""
UNSEEN_ERROR = 0.5
"""Where an arm has no patients, its model may be off by so many residual deviations."""


@dataclass(frozen=True)
class Mean:
    value: float
    error: float
    degrees: float

    @classmethod
    def of(cls, values: Floats, weights: Floats, groups: Ints, degrees: float) -> Mean:
        """The rows of one group count as one patient's."""
        value = float(np.average(values, weights=weights))
        sums = np.bincount(groups, weights * (values - value)) / weights.sum()
        patients = max(effective_size(groups, weights), 2)
        return cls(value, float(np.sqrt(sums @ sums * patients / (patients - 1))), degrees)

    def widened(self, doubts: Floats) -> Mean:
        return replace(self, error=float(np.linalg.norm([self.error, *doubts])))

    @property
    def estimate(self) -> Estimate:
        reach = float(stdtrit(self.degrees, 0.975)) * self.error
        return Estimate(self.value, self.value - reach, self.value + reach)

    @property
    def p_value(self) -> float:
        return float(2 * stdtr(self.degrees, -abs(self.value) / (self.error + 1e-300)))


@dataclass(frozen=True)
class Averages:
    """Of some rows. The mean of an arm's `scores` is their mean outcome, had all been given it."""

    scores: Floats
    weights: Floats
    groups: Ints
    doubts: Floats
    """Each arm's further standard error: for the models' errors, and for few events."""
    sizes: Floats
    """How many patients each arm is worth, once weighted."""
    followed: Ints
    """How many of each arm's patients were followed to the end."""
    cases: Ints | None
    """For a risk: how many in each arm had the event, and how many did not."""
    signed: bool
    """Whether the outcome may be negative, so that a ratio of means would say nothing."""

    @classmethod
    def of(cls, outcomes: Outcomes, assignment: Assignment, rows: Mask | None = None) -> Averages:
        cohort, endpoint = outcomes.fitter.cohort, outcomes.endpoint
        own = np.arange(len(cohort)) if rows is None else np.flatnonzero(rows)
        weights, groups = cohort.weights[own], cohort.groups[own]
        members, observed = outcomes.fitter.arms.members[:, own], endpoint.observed[own]
        inverse = members / assignment.bounded[:, own] * _known(endpoint, own, members, weights)
        # Each arm's weights are scaled to the whole (Hájek), which centres its errors.
        inverse *= weights.sum() / np.maximum(inverse @ weights, 1e-300)[:, None]
        shares, errors = inverse * weights / weights.sum(), observed - outcomes.factual[own]
        levels = shares @ errors
        about = errors - levels[:, None]
        scores = outcomes.expected[:, own] + levels[:, None] + inverse * about
        sizes = np.array([effective_size(groups[each > 0], each[each > 0]) for each in shares])
        unseen = (1 - assignment.chances / assignment.bounded)[:, own] @ weights / weights.sum()
        doubts = UNSEEN_ERROR * np.sqrt((shares * about**2).sum(axis=1)) * unseen
        variances = (
            each.unsteady[:, own] @ weights / weights.sum() for each in (outcomes, assignment)
        )
        doubts = np.hypot(doubts, REMAINDER * np.sqrt(math.prod(variances)))

        def patients(among: Mask) -> Ints:
            return np.array([how_many(groups[each & among]) for each in members])

        followed, cases = patients(np.ones(len(own), bool)), None
        if endpoint.reached is not None:
            censored = patients(endpoint.known[own] == 0) > 0
            followed = np.where(censored, patients(endpoint.reached[own]), followed)
        if endpoint.risk:
            cases = np.array([patients(observed > 0), patients(observed == 0)])
            doubts = np.hypot(doubts, _of_few_events(shares @ observed, sizes))
        signed = bool(endpoint.observed.min() < 0)
        return cls(scores, weights, groups, doubts, sizes, followed, cases, signed)

    def combined(self, factors: dict[int, float]) -> Mean:
        """A weighted sum of some arms' means."""
        arms, each = list(factors), np.array(list(factors.values()))
        degrees = max(1 / np.mean(1 / np.maximum(self.sizes[arms], 1)) - 1, 1)
        mean = Mean.of(each @ self.scores[arms], self.weights, self.groups, float(degrees))
        return mean.widened(each * self.doubts[arms])

    def difference(self, arm: int) -> Mean:
        return self.combined({arm: 1, 0: -1})

    def ratio(self, arm: int) -> Estimate:
        """Its interval is symmetric on the log scale."""
        treated, control = np.average(self.scores[[arm, 0]], axis=1, weights=self.weights)
        few = self.cases is not None and self.cases[0, [arm, 0]].min() < SHARED_BY
        if self.signed or few or min(treated, control) <= 0:
            return Estimate()
        spread = self.combined({arm: 1 / treated, 0: -1 / control})
        logged = Mean(float(np.log(treated / control)), min(spread.error, 10), spread.degrees)
        return Estimate(*np.exp(list(vars(logged.estimate).values())).tolist())

    def enough(self, arm: int) -> bool:
        """Whether there are patients enough on each side, and events enough, to be shown."""
        counts = [] if self.cases is None else self.cases[:, [0, arm]].sum(axis=1).tolist()
        return bool(min([*self.followed[[0, arm]], *counts]) >= SHARED_BY)


def _known(endpoint: Endpoint, rows: Ints, members: Mask, weights: Floats) -> Floats:
    """Rows that were followed differently from the rest of their arm get weights of their own."""
    known = endpoint.known[rows].astype(float)
    for each in members:
        if endpoint.apart and abs((known[each] - 1) @ weights[each]) > ASTRAY * weights[each].sum():
            known[each] = endpoint.apart(rows[each], weights[each])
    return known


def _of_few_events(risks: Floats, sizes: Floats) -> Floats:
    """What one more case and one more other would add to the error (Agresti and Caffo 2000)."""
    smoothed = (risks * sizes + 1) / (sizes + 2)
    plain = risks * (1 - risks) / np.maximum(sizes, 1)
    return np.asarray(np.sqrt(np.maximum(smoothed * (1 - smoothed) / (sizes + 2) - plain, 0)))


def differing(means: list[Mean]) -> float | None:
    """The p-value of Cochran's Q, with each mean's t turned into the variance that it implies."""
    if len(means) < 2:
        return None
    values = np.array([each.value for each in means])
    errors = np.array([each.error * stdtrit(each.degrees, 0.975) / 1.96 for each in means])
    precision = 1 / (errors**2 + 1e-300)
    q = precision @ (values - np.average(values, weights=precision)) ** 2
    return float(chdtrc(len(means) - 1, q))


def e_value(ratio: float) -> float:
    """VanderWeele and Ding (2017), for a risk ratio."""
    ratio = max(ratio, 1 / ratio)
    return float(ratio + np.sqrt(ratio * (ratio - 1)))
