"""Nearest neighbours. The model holds the training rows, so only a template can ask for it."""

import numpy as np
from numpy.random import Generator

from prognos.knobs import Size
from prognos.learners.base import FormPath, Learner, Path
from prognos.learners.forest import toward_the_mean
from prognos.model.forms import Apply, Chain
from prognos.model.opted_in import Nearest
from prognos.sample import Sample

COUNTS = (100, 40, 15, 5)


class Neighbours(Learner):
    def points(self) -> list[str]:
        return [f"{count} neighbours" for count in COUNTS]

    def cost(self, size: Size) -> float:
        return 1e-3 + size.rows**2 * (1e-8 + 1e-10 * size.columns)

    def fit(self, sample: Sample, rng: Generator) -> Path:
        sample.deadline.check()
        share, prior = toward_the_mean(sample)
        values = (share * sample.task.targets(sample.y).T + prior).astype(np.float32)
        nearest = (Nearest(sample.x, values, sample.weights, min(n, len(values))) for n in COUNTS)
        return FormPath([Chain((each, Apply(sample.task.link))) for each in nearest])
