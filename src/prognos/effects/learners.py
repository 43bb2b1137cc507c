"""The candidates for each patient's effect (Künzel and others 2019), and their blend."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from prognos.annotations import Annotations, Part
from prognos.arrays import Floats
from prognos.clock import Deadline
from prognos.cohort import Cohort, effective_size
from prognos.effects.contrast import Contrast, Target
from prognos.effects.fitting import Fitter, beside
from prognos.effects.view import View
from prognos.model.branching import Combine
from prognos.model.forms import Chain, Form, Sum, constant
from prognos.search.stacking import Candidates
from prognos.tasks import Regression

ZERO, CONSTANT = "no effect", "constant effect"
PROGNOSIS = "outcome under the control"


@dataclass(frozen=True)
class Candidate:
    name: str
    form: Form
    """It reads the view."""
    every: Floats
    """Shaped `(folds, rows)`."""


def candidates(contrast: Contrast, view: View, deadline: Deadline) -> Iterator[Candidate]:
    outcomes, arm, fitter = contrast.outcomes, contrast.arm, contrast.outcomes.fitter
    yield _constant(fitter, contrast.doubly_robust().values, view)
    for name, separate in ("S-learner", False), ("T-learner", True):
        values = outcomes.separate if separate else outcomes.together
        yield Candidate(name, view.difference(arm, separate), values[arm] - values[0])

    # An effect often follows how a patient would have fared untreated, so that is a column too.
    cohort = beside(fitter.cohort, PROGNOSIS, outcomes.expected[:1].T)
    lead, x = view.with_prognosis(outcomes.own[0]), cohort.table.x

    def regressed(name: str, on: Cohort, target: Target, share: float) -> Candidate:
        crossed = fitter.regress(
            on, target.rows, target.values, target.weights, deadline.share(share)
        )
        return Candidate(name, Chain((lead, crossed.form)), fitter.every(crossed, x)[0])

    alone = Annotations({PROGNOSIS: Part(np.array([x.shape[1] - 1]))})
    yield regressed(
        "R-learner of prognosis", replace(cohort, about=alone), contrast.residualised(), 0.1
    )
    treated, control = (
        regressed("", cohort, Target(contrast.imputed(side), 1.0 * (contrast.sides == side)), 0.25)
        for side in (1, -1)
    )
    # Where most are treated, the controls' effects are the better imputed.
    gap = Sum((control.form, treated.form), np.array([1.0, -1.0]))
    yield Candidate(
        "X-learner",
        Sum((treated.form, Combine("*", view.between(arm), gap)), np.ones(2)),
        treated.every + contrast.assignment.between(arm) * (control.every - treated.every),
    )
    yield regressed("R-learner", cohort, contrast.residualised(), 0.5)
    yield regressed("doubly robust learner", cohort, contrast.doubly_robust(), 1)


def _constant(fitter: Fitter, values: Floats, view: View) -> Candidate:
    weights = fitter.cohort.weights
    means = [np.average(values[f.train], weights=weights[f.train]) for f in fitter.folds]
    form = constant(view.width, np.average(values, weights=weights, keepdims=True))
    return Candidate(CONSTANT, form, np.outer(means, np.ones(len(values))))


@dataclass(frozen=True)
class Blended:
    """Non-negative weights, pulled toward equal ones. No effect takes what is left of one."""

    candidates: list[Candidate]
    weights: Floats
    every: Floats
    """Each fold's blend, chosen without it."""

    @classmethod
    def of(cls, fitter: Fitter, found: list[Candidate], target: Target) -> Blended:
        rows, every = target.rows, np.array([each.every for each in found])
        weights = (fitter.cohort.weights * target.weights)[rows]
        weights /= weights.mean()
        unit = float(np.sqrt(np.average(target.values[rows] ** 2, weights=weights))) or 1.0
        among = Candidates(
            Regression(0.0, unit),
            target.values[rows],
            fitter.cohort.groups[rows],
            np.zeros((1, len(rows)), np.float32),
            list((fitter.held_out(every)[:, None, None, rows] / unit).astype(np.float32)),
            Regression.loss_metric,
            worth=effective_size(fitter.cohort.groups, fitter.cohort.weights) / len(fitter.cohort),
            shifts=False,
            total=1.0,
        )
        without = [weights * (fitter.fold_of[rows] != fold.index) for fold in fitter.folds]
        whole, *apart = (blend.weights for blend in among.choose(np.array([weights, *without])))
        return cls(found, whole, np.einsum("fc,cfr->fr", apart, every))

    def form(self, view: View) -> Form:
        used = np.flatnonzero(self.weights)
        if not len(used):
            return constant(view.width, np.zeros(1))
        return Sum(tuple(self.candidates[each].form for each in used), self.weights[used])
