"""Choosing and weighting standardised columns by their link with the outcome."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from prognos.knobs import Size, knob
from prognos.learners.ridge import Ridge
from prognos.model.forms import Form, Scale, Select
from prognos.sample import Sample
from prognos.steps.base import Step
from prognos.steps.numbers import Standardise, Unskew


class Screen(Step):
    """Keep the columns with the largest score statistics."""

    keep: int = knob(100, [5, 10, 20, 50, 100, 300, 1000])

    def after(self, size: Size) -> Size:
        return replace(size, columns=min(self.keep, size.columns))

    def fit(self, sample: Sample, rng: Generator) -> Form:
        strength = sample.association()
        keep = min(self.keep, len(strength))
        return Select(np.sort(np.argpartition(-strength, keep - 1)[:keep]), len(strength))


class Reweight(Step):
    """Scale each column by a power of its part in a ridge fit: screening without a cut-off.

    A ridge fit after it is one round of iteratively reweighted ridge, which tends to the lasso.
    """

    power: float = knob(1.0, [0.5, 1.0, 2.0])
    variance: float = knob(30.0, [1.0, 30.0])
    """The first fit's prior variance."""

    def cost(self, size: Size) -> float:
        return Ridge(count=1).cost(size)

    def fit(self, sample: Sample, rng: Generator) -> Form:
        weights = Ridge(self.variance, self.variance, 1).fit(sample, rng).weights[0]
        squares = np.einsum("ij,ij->j", sample.x, sample.x)
        part = np.sqrt(np.square(weights).sum(axis=0) * squares / len(sample.x))
        gain = (part / (part.mean() + 1e-12) + 0.1) ** self.power
        return Scale(gain / np.sqrt(np.mean(gain**2)))


class Favour(Step):
    """Keep this share of the columns: those that score most on the user's objective."""

    share: float = knob(0.3, [0.02, 0.1, 0.3, 0.6])

    def after(self, size: Size) -> Size:
        return replace(size, columns=1 + int(self.share * size.columns))

    def fit(self, sample: Sample, rng: Generator) -> Form:
        known, width = sample.about.merits, len(sample.owners)
        merits = np.zeros(width) if known is None else np.append(known, known.min())[sample.owners]
        return Select(np.flatnonzero(merits >= np.quantile(merits, 1 - self.share)), width)


class Pick(Step):
    """Keep a few columns as they are, in their own units.

    They are chosen by their part in a ridge fit and by their own link with the outcome.
    """

    keep: int = 20

    def fit(self, sample: Sample, rng: Generator) -> Form:
        width = sample.x.shape[1]
        if width <= self.keep:
            return Select(np.arange(width), width)
        for step in Unskew(), Standardise(), Reweight():
            sample = step.fit_apply(sample, rng)[1]
        return Screen(self.keep).fit(sample, rng)
