"""Bases on which a linear learner fits curves and interactions."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from prognos.knobs import Size, knob
from prognos.learners.kernels import waves
from prognos.learners.printable import round_cuts
from prognos.model.forms import Form, Ramps
from prognos.model.genetic_forms import Modes
from prognos.sample import Sample
from prognos.steps.base import Step


class Bend(Step):
    """Add ramps between each column's quantiles, which makes a linear learner additive.

    A ridge penalty on the ramps shrinks each curve toward a straight line; `height` sets how
    freely it bends.
    """

    pieces: int = knob(6, [2, 3, 5, 8])
    height: float = knob(2.0, [0.7, 1.5, 3.0])

    def after(self, size: Size) -> Size:
        return replace(size, columns=size.columns * (2 + self.pieces) // 2)

    def fit(self, sample: Sample, rng: Generator) -> Form:
        ordered = np.sort(sample.x[:: 1 + len(sample.x) // 5000].T)
        positions = np.linspace(0.01, 0.99, self.pieces + 1) * (ordered.shape[1] - 1)
        knots = ordered[:, positions.round().astype(int)]
        spans = np.diff(knots)
        wide = spans > 1e-4
        columns, piece = np.nonzero(wide & (wide.sum(axis=1, keepdims=True) > 1))
        height = np.full(len(columns), self.height / np.sqrt(self.pieces), np.float32)
        return Ramps(columns, knots[columns, piece], height / spans[columns, piece], height)


class Inherit(Step):
    """Add each variant's dominant, recessive and heterozygous codes."""

    def fit(self, sample: Sample, rng: Generator) -> Form:
        return Modes()


class Cut(Step):
    """Replace each column by 0/1 marks of whether it exceeds a few round values."""

    pieces: int = 5

    def fit(self, sample: Sample, rng: Generator) -> Form:
        return round_cuts(sample.x, self.pieces)


class Fourier(Step):
    """Random features of a Gaussian kernel (Rahimi and Recht 2007), which store no patient's row.

    The kernel is `exp(-sharpness * squared distance / (2 * total variance))`.
    """

    features: int = knob(256, [128, 256, 512])
    sharpness: float = knob(0.5, [0.1, 0.3, 1.0, 3.0])

    def after(self, size: Size) -> Size:
        return replace(size, columns=self.features)

    def fit(self, sample: Sample, rng: Generator) -> Form:
        return waves(sample.x, self.features, self.sharpness, rng)
