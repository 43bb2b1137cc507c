"""The model that reads no column."""

import numpy as np
from numpy.random import Generator

from prognos.learners.base import Learner, LinearPath, Path
from prognos.sample import Sample


class Constant(Learner):
    def points(self) -> list[str]:
        return ["the same for everyone"]

    def fit(self, sample: Sample, rng: Generator) -> Path:
        weights = np.zeros((1, sample.task.width, sample.x.shape[1]), np.float32)
        return LinearPath(weights, sample.null[None])
