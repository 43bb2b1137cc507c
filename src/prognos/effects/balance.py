"""How alike the arms are at baseline, and whether they can be compared at all."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from prognos.arrays import Floats
from prognos.effects.assignment import Assignment
from prognos.effects.fitting import Fitter
from prognos.effects.marks import by_column, marks, z_scores
from prognos.errors import InputError, listing

NOT_CHANCE = 1e-6
"""How often a randomised trial may be refused."""
LEAST_OVERLAP, LEAST_CONFUSION = 0.1, 0.06


@dataclass(frozen=True)
class Balance:
    """For each column, the largest standardised difference of any arm from the control."""

    before: Floats
    after: Floats
    p_values: Floats
    """Of the difference before weighting, adjusted for the number of marks and arms."""

    @classmethod
    def of(cls, fitter: Fitter, assignment: Assignment) -> Balance:
        cohort, members, owners = fitter.cohort, fitter.arms.members, []
        plain, weighted = (
            each / each.sum(axis=1, keepdims=True)
            for each in (members * cohort.weights, members * cohort.weights / assignment.bounded)
        )
        found: list[list[Floats]] = [[], [], []]
        for owner, x in marks(fitter.table):
            variances = np.maximum(plain @ x**2 - (plain @ x) ** 2, 0)
            for arm in range(1, len(members)):
                spread = np.sqrt((variances[arm] + variances[0]) / 2).clip(0.1)
                gap, centre = plain[arm] - plain[0], np.average(x, 0, plain[arm] + plain[0])
                owners.append(owner)
                found[0].append(gap @ x / spread)
                found[1].append((weighted[arm] - weighted[0]) @ x / spread)
                # Within a small arm a rare mark may be absent, so the variance is the pooled one.
                z = z_scores(gap[:, None] * (x - centre), cohort.groups)
                pooled = gap @ x / np.sqrt(gap @ gap * x.var(axis=0) + 1e-300)
                found[2].append(np.minimum(np.abs(z), np.abs(pooled)))
        (before, counts), (after, _), (z, _) = (
            by_column(owners, each, len(fitter.table.names)) for each in found
        )
        return cls(before, after, np.minimum(2 * ndtr(-z) * counts.sum(), 1))


def check_comparable(fitter: Fitter, assignment: Assignment, balance: Balance) -> None:
    names, arms = fitter.table.names, fitter.arms
    worst = np.argsort(-balance.before)
    if assignment.randomised:
        if unlike := [names[j] for j in worst if balance.p_values[j] < NOT_CHANCE]:
            raise InputError(
                f"The arms of {arms.name!r} differ in {listing(unlike)} far more than "
                "randomisation allows. If that was measured after treatment, leave it out with "
                "--ignore. If the chance of an arm depended on it, drop --randomised."
            )
        return
    odds = assignment.chances / assignment.shares[:, None]
    for arm in range(1, len(arms)):
        # The share of each side that the baseline columns would take for the other, summed.
        mistaken = np.mean(odds[arm, arms.members[0]] > odds[0, arms.members[0]])
        mistaken += np.mean(odds[arm, arms.members[arm]] <= odds[0, arms.members[arm]])
        if mistaken < LEAST_CONFUSION or assignment.overlap.mean() < LEAST_OVERLAP:
            unlike = [names[j] for j in worst[:3] if balance.before[j] >= balance.before.max() / 2]
            raise InputError(
                f"The arms of {arms.name!r} have no overlap: the baseline columns all but settle "
                f"who got which, above all {listing(unlike)}. No like patients can be compared. If "
                "a column restates the treatment or followed it, leave it out with --ignore."
            )
