"""An earlier model as a candidate. Only its level is fitted; the blend sets its slope."""

from dataclasses import field
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from prognos.learners.base import FormPath, Learner, Path
from prognos.model.forms import Affine, Chain, Form
from prognos.sample import Sample


class Earlier(Learner, listed=False):
    form: Form = field(repr=False)
    """It gives the task's scores from the block as it is."""

    loss: ClassVar = "Direct"

    def points(self) -> list[str]:
        return ["at this cohort's level"]

    def fit(self, sample: Sample, rng: Generator) -> Path:
        levels = sample.levels_for(self.form(sample.x).T.astype(np.float32))
        return FormPath([Chain((self.form, Affine(-levels, np.ones_like(levels), 1e30)))])
