"""Linear models of the first few columns, then of a few more, and so on."""

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats
from prognos.learners.base import Learner, LinearPath, Path
from prognos.learners.ridge import Ridge
from prognos.sample import Sample

UNPENALISED = 10.0
"""Forced columns and covariates are made this much larger, which all but frees them."""


class Nested(Learner):
    """A size counts forced columns, and not covariates. `penalty` is a ridge's, for each column.

    Where patients cannot tell sizes apart, the larger does better on new ones. Hence the `lean`.
    """

    sizes: tuple[int, ...] = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30)
    penalty: float = 25.0
    lean: float = 2.5

    def points(self) -> list[str]:
        return [f"{size} marker{'s' * (size != 1)}" for size in self.sizes]

    def preferences(self) -> Floats:
        return self.lean * np.log(self.sizes)

    def fit(self, sample: Sample, rng: Generator) -> Path:
        given, forced = sample.given, len(sample.about.forced)
        free = np.where(given, 0, np.cumsum(~given))
        used = given | (free <= np.array(self.sizes)[:, None] - forced)
        gains = np.where(given, UNPENALISED, 1).astype(np.float32)
        weights, bias = Ridge().on_subsets(sample.showing(sample.x * gains), used, self.penalty)
        return LinearPath(weights * gains, bias)
