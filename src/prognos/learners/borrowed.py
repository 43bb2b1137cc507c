"""A user's own scikit-learn estimator, as a learner."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from prognos.arrays import Array
from prognos.learners.base import FormPath, Learner, Path, contrast_of
from prognos.learners.forest import toward_the_mean
from prognos.model.forms import Apply, Chain, Linear
from prognos.model.opted_in import Borrowed
from prognos.sample import Sample


@dataclass(frozen=True)
class Loan:
    """An estimator, known by its name, with the settings that it is to have."""

    name: str
    settings: tuple[tuple[str, Any], ...]
    estimator: Any = field(compare=False, repr=False)

    def fitted(self, sample: Sample, y: Array, rng: Generator) -> Any:
        from sklearn.base import clone
        from sklearn.utils.validation import has_fit_parameter

        sample.deadline.check()
        estimator = clone(self.estimator).set_params(**dict(self.settings))
        for name, value in estimator.get_params().items():
            if name.endswith("random_state") and value is None:
                estimator.set_params(**{name: int(rng.integers(2**31))})
        weighted = np.ptp(sample.weights) and has_fit_parameter(estimator, "sample_weight")
        weights = {"sample_weight": sample.weights.astype(float)} if weighted else {}
        return estimator.fit(sample.x.astype(float), y, **weights)


class OwnLearner(Learner, listed=False):
    loan: Loan

    loss: ClassVar = "Direct"

    def points(self) -> list[str]:
        return ["as set"]

    def fit(self, sample: Sample, rng: Generator) -> Path:
        task, width = sample.task, sample.x.shape[1]
        if not task.risky:
            fitted = self.loan.fitted(sample, task.targets(sample.y)[0].astype(float), rng)
            return FormPath([Borrowed(fitted, "predict", width)])
        fitted, contrast = self.loan.fitted(sample, sample.y, rng), contrast_of(sample)
        places = np.eye(len(contrast), dtype=np.float32)[fitted.classes_]
        if hasattr(fitted, "predict_proba"):
            share, prior = toward_the_mean(sample)
            risks = Linear(np.float32(share) * places[:, -task.width :], prior.astype(np.float32))
            return FormPath(
                [Chain((Borrowed(fitted, "predict_proba", width), risks, Apply(task.link)))]
            )
        margins = Borrowed(fitted, "decision_function", width)
        slopes = (places[-1:] if len(places) == 2 else places) @ contrast
        levels = sample.levels_for((margins(sample.x) @ slopes).T)
        return FormPath([Chain((margins, Linear(slopes, levels)))])
