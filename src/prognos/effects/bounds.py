"""How far each patient's predicted effect may lie from the mean effect among patients like them."""

from collections.abc import Sequence

import numpy as np

from prognos.arrays import Floats
from prognos.assess.conformal import SideModel
from prognos.effects.fitting import Fitter
from prognos.effects.learners import Blended
from prognos.model.branching import Beside
from prognos.model.forms import Chain, Form


def variances(fitter: Fitter, blended: Blended, error: float) -> Floats:
    """From the folds' models, the candidates' disagreement, and the average effect's `error`."""
    every = np.array([each.every for each in blended.candidates])
    apart = fitter.held_out(every) - fitter.held_out(blended.every)
    shares = blended.weights + 0.01
    return np.asarray(fitter.unsteady(blended.every) + shares @ apart**2 / shares.sum() + error**2)


def spreads(fitter: Fitter, form: Form, effects: Floats, found: Sequence[Floats]) -> Form:
    """A side model of each output's standard error. It reads the columns and then the effects."""
    rows, forms = np.arange(len(fitter.cohort)), []
    ranked = np.argsort(-form.reliance(1 / (effects.std(axis=1) + 1e-30)), kind="stable")
    side = SideModel.of(fitter.table.x, ranked, rows, effects)
    for each in found:
        forms.append(side.fit(rows, np.sqrt(each) + 1e-30, fitter.cohort.weights))
    return Chain((side.select, Beside(tuple(forms), (1,) * len(forms))))
