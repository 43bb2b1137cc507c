"""Boosting for a rare outcome in a large cohort."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats
from prognos.learners.base import Path
from prognos.learners.boosting import BoostedPath, Boosting
from prognos.model.forms import Form, Sum
from prognos.sample import Sample


class Balanced(Boosting):
    """The mean of `members`, each on all the cases and on other controls, `controls` for a case.

    Leaving out controls raises only the intercept, so each member is given the cohort's back.
    """

    members: int = 5
    controls: int = 3

    def fit(self, sample: Sample, rng: Generator) -> Path:
        rare = sample.y == np.bincount(sample.y).argmin()
        cases, dealt, paths = np.flatnonzero(rare), rng.permutation(np.flatnonzero(~rare)), []
        size = min(self.controls * max(len(cases), 10), len(dealt))
        for controls in np.resize(dealt, (self.members, size)):
            path = super().fit(sample.take(np.append(cases, controls)), rng)
            assert isinstance(path, BoostedPath)
            paths.append(replace(path, trees=replace(path.trees, bias=sample.null)))
        return MeanPath(paths)


@dataclass(frozen=True)
class MeanPath:
    paths: list[BoostedPath]

    def form(self, point: int) -> Form:
        shares = np.full(len(self.paths), 1 / len(self.paths), np.float32)
        return Sum(tuple(path.form(point) for path in self.paths), shares)

    def scores(self, x: Floats) -> Floats:
        return np.asarray(np.mean([path.scores(x) for path in self.paths], axis=0))
