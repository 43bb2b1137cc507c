"""Choosing and weighting standardised columns by their link with the outcome."""

import numpy as np
from numpy.random import Generator

from prognos.model.forms import Affine, Form, Select
from prognos.sample import Sample
from prognos.steps.base import Step


class Screen(Step):
    """Keep the columns with the largest score statistics."""

    keep: int = 100

    def fit(self, sample: Sample, rng: Generator) -> Form:
        strength = sample.association()
        keep = min(self.keep, len(strength))
        return Select(np.sort(np.argpartition(-strength, keep - 1)[:keep]), len(strength))


class Emphasise(Step):
    """Scale each column by a power of its score statistic: screening without a cut-off."""

    power: float = 0.5

    def fit(self, sample: Sample, rng: Generator) -> Form:
        gain = (sample.association() + 0.5) ** self.power
        return Affine(np.zeros_like(gain), gain / np.sqrt(np.mean(gain**2)), 1e6)
