"""The model that reads no column."""

import numpy as np
from numpy.random import Generator

from prognos.learners.base import FormPath, Learner, Path
from prognos.model.forms import Chain, Linear, Select
from prognos.sample import Sample


class Constant(Learner):
    def points(self) -> list[str]:
        return ["the same for everyone"]

    def fit(self, sample: Sample, rng: Generator) -> Path:
        nothing = Select(np.zeros(0, int), sample.x.shape[1])
        null = Linear(np.zeros((0, len(sample.null)), np.float32), sample.null)
        return FormPath([Chain((nothing, null))])
