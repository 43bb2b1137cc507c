"""From a cohort and its arms to every comparison, and one form that gives each patient's."""

from dataclasses import dataclass, replace

import numpy as np

from prognos.arrays import Floats
from prognos.clock import Deadline
from prognos.effects.assignment import Assignment
from prognos.effects.averages import Averages
from prognos.effects.balance import Balance, check_comparable
from prognos.effects.bounds import spreads, variances
from prognos.effects.contrast import LOSSES, Contrast
from prognos.effects.fitting import Fitter
from prognos.effects.learners import Blended, candidates
from prognos.effects.outcomes import Outcomes, outcome_models
from prognos.effects.view import View
from prognos.model.branching import Beside
from prognos.model.forms import Affine, Chain, Form, Select
from prognos.model.uncertainty import EffectBounds, Overlap, Uncertainty
from prognos.tasks import Effect
from prognos.tasks.endpoints import Endpoint

OUTCOME_SHARE, UNBOUNDED = 0.7, 1e30


@dataclass(frozen=True)
class Effects:
    task: Effect
    fitter: Fitter
    assignment: Assignment
    balance: Balance
    outcomes: dict[str, Outcomes]
    blends: dict[tuple[str, int], Blended]
    """For each endpoint that is modelled for each patient, and each arm but the control."""
    held_out: Floats
    """Each blend's effects, in that order."""
    averages: dict[str, Averages]
    """Of the whole cohort, for every endpoint."""
    form: Form
    uncertainty: tuple[Uncertainty, ...]

    def contrast(self, arm: int) -> Contrast:
        """On the main endpoint."""
        return Contrast(self.outcomes[""], self.assignment, arm)


def compare(
    fitter: Fitter, endpoints: dict[str, Endpoint], randomised: bool, loss: str, deadline: Deadline
) -> Effects:
    arms, columns = fitter.arms, len(fitter.table.names)
    fitter.progress("modelling who got which treatment", 0.05)
    assignment = Assignment.of(fitter, randomised)
    balance = Balance.of(fitter, assignment)
    check_comparable(fitter, assignment, balance)
    models, outcomes = outcome_models(fitter, endpoints, deadline.share(OUTCOME_SHARE))

    view = View(columns, len(arms), len(endpoints))
    measured = {key: each.label for key, each in endpoints.items() if each.individual}
    task = Effect(treatment=arms.name, labels=arms.labels, measured=measured)
    averages = {key: Averages.of(each, assignment) for key, each in outcomes.items()}
    blends, forms, limits, unsure = {}, list[Form](), [], []
    for key in measured:
        own = replace(view, endpoint=list(endpoints).index(key))
        limit = 1.0 if endpoints[key].risk else UNBOUNDED
        for arm in range(1, len(arms)):
            fitter.progress("modelling the effects", 0.7 + 0.2 * len(forms) / task.width)
            contrast = Contrast(outcomes[key], assignment, arm)
            found = list(candidates(contrast, own, deadline.share(1 / (task.width - len(forms)))))
            blends[key, arm] = blended = Blended.of(fitter, found, LOSSES[loss](contrast))
            limits.append(limit)
            forms.append(Chain((blended.form(own), Affine(np.zeros(1), np.ones(1), limit))))
            unsure.append(variances(fitter, blended, averages[key].difference(arm).error))

    form = Chain((view.form(assignment.form, models), Beside(tuple(forms), (1,) * len(forms))))
    held_out = np.array([fitter.held_out(each.every) for each in blends.values()])
    chances = Chain((Select(np.arange(columns), columns + task.width), assignment.form))
    uncertainty = (
        EffectBounds(spreads(fitter, form, held_out, unsure), np.array(limits)),
        Overlap(chances, assignment.least),
    )
    return Effects(
        task, fitter, assignment, balance, outcomes, blends, held_out, averages, form, uncertainty
    )
