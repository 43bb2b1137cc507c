"""Expected outcomes under sustained treatment plans, where the patient's state and the treatment
each change the other.

Sequential regression works back from the last step. Each step's model predicts what the next
step's expects under the plan (Robins 1986). The errors of those who followed the plan then correct
it, weighted by the inverse chance of that (Bang and Robins 2005). All models are cross-fitted.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prognos.arrays import Floats, Ints, Mask, how_many
from prognos.clock import Deadline
from prognos.cohort import Cohort, effective_size
from prognos.effects.averages import UNSEEN_ERROR, Mean
from prognos.effects.fitting import Crossed, Fitter, beside
from prognos.tasks import Binary

FEWEST_LOST = 10
"""With fewer, being lost is taken for a matter of chance."""


@dataclass(frozen=True)
class Steps:
    """Each patient's steps, shaped `(steps, patients)`. After an event or a loss there are none."""

    rows: Ints
    """Of the cohort, or -1."""
    treated: Mask
    ended: Mask
    """In the event."""
    lost: Mask
    final: Floats
    """The outcome of each patient who passes the last step."""
    risk: bool

    @property
    def present(self) -> Mask:
        return self.rows >= 0

    def by_row(self, values: Floats | Mask) -> Floats:
        found = np.zeros((*values.shape[:-2], np.count_nonzero(self.present)))
        found[..., self.rows[self.present]] = values[..., self.present]
        return found

    @cached_property
    def before(self) -> Floats:
        """Whether each row was treated at the step before, and at how many steps so far."""
        last = np.vstack([np.zeros(len(self.final)), self.treated[:-1]])
        return self.by_row(np.array([last, last.cumsum(axis=0)])).T

    def following(self, plan: Mask) -> Mask:
        """Whether each patient has kept to the plan, and in view, through each step."""
        kept = ~self.present | ((self.treated == plan[:, None]) & ~self.lost)
        return np.logical_and.accumulate(kept)


@dataclass(frozen=True)
class Expected:
    """Under one plan."""

    scores: Floats
    """For each patient. Their mean is the mean outcome, had everyone followed it."""
    doubt: float
    """A further standard error, for the patients of a kind that hardly ever followed it."""
    as_observed: float | None
    followers: int
    size: float
    """How many patients the followers are worth, once weighted."""
    first: Crossed
    """Of the first step's columns, with the treatment's three after them."""
    at_first: Floats
    """What each fold's model gives at the first step."""


@dataclass(frozen=True)
class Planner:
    fitter: Fitter
    steps: Steps

    @cached_property
    def history(self) -> Cohort:
        return beside(self.fitter.cohort, "earlier treatment", self.steps.before)

    @cached_property
    def whole(self) -> Cohort:
        return beside(self.history, "treatment", self.steps.by_row(self.steps.treated)[:, None])

    @cached_property
    def weights(self) -> Floats:
        return self.fitter.cohort.weights[self.steps.rows[0]]

    @cached_property
    def groups(self) -> Ints:
        return self.fitter.cohort.groups[self.steps.rows[0]]

    @cached_property
    def treating(self) -> Crossed:
        return self._classify(self.history, self.steps.treated)

    @cached_property
    def chances(self) -> Floats:
        """Of the treatment that each step had, and of staying in view through it."""
        steps, fitter = self.steps, self.fitter
        given = fitter.held_out(fitter.every(self.treating, self.history.table.x)[1])[steps.rows]
        lost: Floats = np.full(len(fitter.cohort), steps.lost.sum() / len(fitter.cohort))
        if steps.lost.sum() >= FEWEST_LOST:
            lost = fitter.held_out(
                fitter.every(self._classify(self.whole, steps.lost), self.whole.table.x)[1]
            )
        return np.where(
            steps.present, np.where(steps.treated, given, 1 - given) * (1 - lost[steps.rows]), 1
        )

    def expected(self, plans: Mapping[str, Mask], deadline: Deadline) -> dict[str, Expected]:
        """Plans that end alike share the models of their last steps."""
        fitted: dict[tuple[bytes, int], Crossed] = {}
        return {name: self._under(plan, fitted, deadline) for name, plan in plans.items()}

    def mean(self, scores: Floats, *plans: Expected) -> Mean:
        degrees = max(min(each.size for each in plans) - 1, 1)
        return Mean.of(scores, self.weights, self.groups, degrees).widened(
            np.array([each.doubt for each in plans])
        )

    def _classify(self, cohort: Cohort, marks: Mask) -> Crossed:
        y = self.steps.by_row(marks).astype(int)
        task = Binary(("no", "yes")).fitted_to(y, cohort.weights, None)
        return self.fitter.fit(
            replace(cohort, task=task, y=y), np.arange(len(y)), "effect", Deadline()
        )

    def _under(
        self, plan: Mask, fitted: dict[tuple[bytes, int], Crossed], deadline: Deadline
    ) -> Expected:
        steps, fitter, count = self.steps, self.fitter, len(plan)
        fold, everyone = fitter.fold_of[steps.rows[0]], np.arange(len(steps.final))
        ahead, errors = np.tile(steps.final, (len(fitter.folds), 1)), np.zeros(steps.rows.shape)
        for step in reversed(range(count)):
            fitter.progress(f"fitting step {step + 1} of {count}", 0.9 * (count - step) / count)
            present, rows = steps.present[step], steps.rows[step]
            target, seen = np.where(steps.ended[step], 1, ahead), present & ~steps.lost[step]
            if (key := (plan[step + 1 :].tobytes(), step)) not in fitted:
                y = np.zeros((len(target), len(fitter.cohort)))
                y[:, rows[seen]] = target[:, seen]
                fitted[key] = fitter.regress(
                    self.whole,
                    np.sort(rows[seen]),
                    y,
                    np.ones(y.shape[1]),
                    deadline.share(1 / count),
                )
            x = self.whole.table.read(rows[present])
            x[:, -1] = plan[step]
            ahead = np.zeros_like(ahead)
            ahead[:, present] = fitter.every(fitted[key], x)[0]
            ahead = ahead.clip(0, 1) if steps.risk else ahead
            errors[step] = seen * (target - ahead)[fold, everyone]
        following, shares = steps.following(plan), self.weights / self.weights.sum()
        patients = effective_size(self.groups, self.weights)
        # No weight passes the bound of Gruber and others (2022), and each step's are scaled to one.
        inverse = following / np.maximum(
            self.chances.cumprod(axis=0),
            5 / (np.sqrt(patients) * np.log(patients)) * following.mean(axis=1, keepdims=True) * 2,
        )
        reached = inverse @ shares
        inverse /= np.maximum(reached, 1e-300)[:, None]
        levels = (inverse * errors) @ shares
        scores = (
            ahead[fold, everyone]
            + levels.sum()
            + (inverse * (errors - levels[:, None])).sum(axis=0)
        )
        spreads = np.sqrt((inverse * errors**2) @ shares)
        doubt = UNSEEN_ERROR * float(np.linalg.norm(spreads * (1 - reached).clip(0)))
        last = following[-1]
        size = effective_size(self.groups[last], (inverse[-1] * shares)[last])
        return Expected(
            scores,
            doubt,
            self._as_observed(following),
            how_many(self.groups[last]),
            size,
            fitted[key],
            ahead,
        )

    def _as_observed(self, following: Mask) -> float | None:
        """Among those who kept to the plan for as long as they did, with no adjustment."""
        steps, at_risk = self.steps, following * self.steps.present * self.weights
        if not (survivors := at_risk[-1] * ~steps.ended[-1]).any():
            return None
        free = np.prod(1 - (at_risk * steps.ended).sum(axis=1) / at_risk.sum(axis=1))
        return float(1 - free + free * np.average(steps.final, weights=survivors))
