"""One arm against the control, on one endpoint, and the losses that stand in for the true error.

Each loss is a weighted squared distance from a target, up to terms that no candidate changes. So
the engine fits and blends by them as it does for any quantity.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.effects.assignment import Assignment
from prognos.effects.outcomes import Outcomes


@dataclass(frozen=True)
class Target:
    """Each has a place for every row of the cohort. Those with no weight are not used."""

    values: Floats
    weights: Floats

    @property
    def rows(self) -> Ints:
        return np.flatnonzero(self.weights)


@dataclass(frozen=True)
class Contrast:
    outcomes: Outcomes
    assignment: Assignment
    arm: int

    @cached_property
    def sides(self) -> Floats:
        """1 for a row of this arm, -1 for a control, and 0 for any other."""
        codes = self.outcomes.fitter.arms.codes
        return 1.0 * (codes == self.arm) - (codes == 0)

    @cached_property
    def modelled(self) -> Floats:
        return np.asarray(self.outcomes.expected[self.arm] - self.outcomes.expected[0])

    @cached_property
    def surprise(self) -> Floats:
        """Being in this arm, less the chance of it."""
        return (self.sides > 0) - self.assignment.between(self.arm)

    def doubly_robust(self) -> Target:
        """Kennedy (2023)."""
        chances = np.where(self.sides > 0, *self.assignment.bounded[[self.arm, 0]])
        values = self.modelled + self.sides * self.outcomes.residuals / chances
        return Target(values, np.ones(len(values)))

    def residualised(self) -> Target:
        """The R loss of Nie and Wager (2021)."""
        values = self.modelled + self.outcomes.residuals / self.surprise
        return Target(values, np.abs(self.sides) * self.surprise**2)

    def influence(self) -> Target:
        """The estimate of PEHE of Alaa and van der Schaar (2019), with the outcome centred.

        Their B has a further factor of the treatment. It is left out, since with it the best
        candidate would be the treated outcome, and not the effect.
        """
        chance, y = self.assignment.between(self.arm), self.outcomes.factual
        y = y + self.outcomes.residuals - y.mean()
        values = self.surprise * (y / (chance * (1 - chance)) - self.modelled) / (1 - self.surprise)
        return Target(values, np.abs(self.sides) * (1 - self.surprise))

    def losses(self, effects: Floats) -> dict[str, Floats]:
        """Each loss of each row of held-out `effects`."""
        weights, targets = (
            self.outcomes.fitter.cohort.weights,
            {n: f(self) for n, f in LOSSES.items()},
        )
        return {
            name: np.average((effects - target.values) ** 2, 1, weights * target.weights)
            for name, target in targets.items()
        }

    def imputed(self, side: int) -> Floats:
        """For one side's rows, the outcome less that expected on the other, by each fold's models.

        A held-out row must not have shaped the targets that its fold is fitted to.
        """
        other = self.outcomes.every[0 if side > 0 else self.arm]
        return np.asarray(side * (self.outcomes.factual + self.outcomes.residuals - other))


LOSSES: dict[str, Callable[[Contrast], Target]] = {
    "r_loss": Contrast.residualised,
    "dr_loss": Contrast.doubly_robust,
    "influence_pehe": Contrast.influence,
}
"""The first is the default."""
