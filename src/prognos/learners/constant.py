"""The model that reads no column."""

from numpy.random import Generator

from prognos.learners.base import FormPath, Learner, Path
from prognos.model.forms import constant
from prognos.sample import Sample


class Constant(Learner):
    def points(self) -> list[str]:
        return ["the same for everyone"]

    def fit(self, sample: Sample, rng: Generator) -> Path:
        return FormPath([constant(sample.x.shape[1], sample.null)])
