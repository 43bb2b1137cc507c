"""Each patient's chance of each arm, and whom the arms have in common."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prognos.arrays import Floats, Mask
from prognos.clock import Deadline
from prognos.cohort import effective_size
from prognos.effects.fitting import Fitter
from prognos.model.forms import Form, constant
from prognos.tasks import Binary, Multiclass

LEAST_CHANCE, OF_ITS_SHARE = 0.05, 0.1
"""A patient is in the overlap if each arm's chance reaches the lower of these."""


@dataclass(frozen=True)
class Assignment:
    form: Form
    chances: Floats
    """Held out, and shaped `(arms, rows)`."""
    unsteady: Floats
    """The variance of their logs."""
    shares: Floats
    patients: float
    randomised: bool

    @classmethod
    def of(cls, fitter: Fitter, randomised: bool) -> Assignment:
        cohort, arms = fitter.cohort, fitter.arms
        shares = np.bincount(arms.codes, cohort.weights) / cohort.weights.sum()
        patients = effective_size(cohort.groups, cohort.weights)
        if randomised:
            form = constant(len(fitter.table.names), shares)
            chances = np.tile(shares[:, None], len(cohort))
            return cls(form, chances, 0 * chances, shares, patients, True)
        kind = Binary if len(arms) == 2 else Multiclass
        task = kind(arms.labels).fitted_to(arms.codes, cohort.weights, None)
        # No budget cuts it short, since without it nothing is adjusted for.
        crossed = fitter.fit(
            replace(cohort, task=task, y=arms.codes), np.arange(len(cohort)), "effect", Deadline()
        )
        every = fitter.every(crossed, fitter.table.x)
        unsteady = fitter.unsteady(np.log(np.maximum(every, _least(shares)[:, None, None])))
        return cls(crossed.form, fitter.held_out(every), unsteady, shares, patients, False)

    @property
    def least(self) -> Floats:
        return _least(self.shares)

    @cached_property
    def overlap(self) -> Mask:
        return np.asarray((self.chances >= self.least[:, None]).all(axis=0))

    @cached_property
    def bounded(self) -> Floats:
        """No weight passes the bound of Gruber and others (2022), which grows with the cohort."""
        bound = 5 / (np.sqrt(self.patients) * np.log(max(self.patients, 3)))
        return np.maximum(self.chances, (min(bound, 0.1) * 2 * self.shares.clip(0, 0.5))[:, None])

    def between(self, arm: int) -> Floats:
        """The chance of this arm, for one who has either it or the control."""
        return np.asarray(self.bounded[arm] / (self.bounded[arm] + self.bounded[0]))


def _least(shares: Floats) -> Floats:
    return np.minimum(LEAST_CHANCE, OF_ITS_SHARE * shares)
