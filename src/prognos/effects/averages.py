"""Average effects by augmented inverse weighting (Robins, Rotnitzky and Zhao 1994)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, stdtr, stdtrit

from prognos.arrays import Floats, Ints, Mask
from prognos.assess.intervals import Estimate
from prognos.cohort import effective_size
from prognos.data.columns import SHARED_BY
from prognos.effects.assignment import Assignment
from prognos.effects.outcomes import Outcomes

UNSEEN_ERROR = 0.5
"""Where an arm has no patients, its model may be off by so many residual deviations."""


@dataclass(frozen=True)
class Mean:
    value: float
    error: float
    degrees: float

    @classmethod
    def of(cls, values: Floats, weights: Floats, groups: Ints, degrees: float) -> "Mean":
        """The rows of one group count as one patient's."""
        value = float(np.average(values, weights=weights))
        sums = np.bincount(groups, weights * (values - value)) / weights.sum()
        patients = max(effective_size(groups, weights), 2)
        return cls(value, float(np.sqrt(sums @ sums * patients / (patients - 1))), degrees)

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
    """Each arm's further standard error, for the part of it that no patient vouches for."""
    sizes: Floats
    """How many patients each arm is worth, once weighted."""
    patients: Ints
    signed: bool
    """Whether the outcome may be negative, so that a ratio of means would say nothing."""

    @classmethod
    def of(cls, outcomes: Outcomes, assignment: Assignment, rows: Mask | None = None) -> "Averages":
        cohort, members = outcomes.fitter.cohort, outcomes.fitter.arms.members
        own = slice(None) if rows is None else rows
        weights, groups, members = cohort.weights[own], cohort.groups[own], members[:, own]
        residuals, inverse = outcomes.residuals[own], members / assignment.bounded[:, own]
        # Each arm's weights are scaled to the whole (Hájek), which centres its residuals.
        inverse *= weights.sum() / np.maximum(inverse @ weights, 1e-300)[:, None]
        levels = (inverse * residuals) @ weights / weights.sum()
        about = residuals - levels[:, None]
        spreads = np.sqrt((members * about**2) @ weights / np.maximum(members @ weights, 1e-300))
        unseen = (1 - assignment.chances / assignment.bounded)[:, own] @ weights / weights.sum()
        return cls(
            outcomes.expected[:, own] + levels[:, None] + inverse * about,
            weights,
            groups,
            UNSEEN_ERROR * spreads * unseen,
            np.array(
                [
                    effective_size(groups[each], (weights * row)[each])
                    for each, row in zip(members, inverse, strict=True)
                ]
            ),
            np.array([len(np.unique(groups[each])) for each in members]),
            bool(outcomes.endpoint.observed.min() < 0),
        )

    def combined(self, factors: dict[int, float]) -> Mean:
        """A weighted sum of some arms' means."""
        arms, each = list(factors), np.array(list(factors.values()))
        degrees = max(1 / np.mean(1 / np.maximum(self.sizes[arms], 1)) - 1, 1)
        mean = Mean.of(each @ self.scores[arms], self.weights, self.groups, float(degrees))
        error = float(np.linalg.norm([mean.error, *(each * self.doubts[arms])]))
        return Mean(mean.value, error, mean.degrees)

    def difference(self, arm: int) -> Mean:
        return self.combined({arm: 1, 0: -1})

    def ratio(self, arm: int) -> Estimate:
        """Its interval is symmetric on the log scale."""
        treated, control = np.average(self.scores[[arm, 0]], axis=1, weights=self.weights)
        if self.signed or min(treated, control) <= 0:
            return Estimate()
        spread = self.combined({arm: 1 / treated, 0: -1 / control})
        logged = Mean(float(np.log(treated / control)), min(spread.error, 10), spread.degrees)
        return Estimate(*np.exp(list(vars(logged.estimate).values())).tolist())

    def enough(self, arm: int) -> bool:
        """Whether both sides have patients enough to be shown."""
        return bool(self.patients[[0, arm]].min() >= SHARED_BY)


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
