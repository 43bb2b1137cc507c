"""Bases on which a linear learner fits curves and interactions."""

import numpy as np
from numpy.random import Generator

from prognos.learners.printable import rounded
from prognos.model.forms import Above, Form, Ramps, Waves
from prognos.model.genetic_forms import Modes
from prognos.sample import Sample
from prognos.steps.base import Step


class Bend(Step):
    """Add ramps between each column's quantiles, which makes a linear learner additive.

    A ridge penalty on the ramps shrinks each curve toward a straight line; `height` sets how
    freely it bends.
    """

    pieces: int = 6
    height: float = 2.0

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
        columns, thresholds = list[int](), list[float]()
        shares = np.arange(1, self.pieces) / self.pieces
        for column, values in enumerate(sample.x[:: 1 + len(sample.x) // 5000].T):
            cuts = np.quantile(values, shares, method="lower").astype(float)
            # The roundest value that stays near its quantile.
            reach = np.diff(cuts, prepend=values.min(), append=values.max())
            least = np.ptp(cuts) / 20 * (len(np.unique(values)) > 10)
            cuts = rounded(cuts, np.maximum(np.minimum(reach[:-1], reach[1:]) / 2, least))
            useful = [cut for cut in np.unique(cuts) if values.min() <= cut < values.max()]
            found = useful or np.unique(values)[-2:-1].tolist()
            columns += [column] * len(found)
            thresholds += found
        return Above(
            np.array(columns or [0]), np.array(thresholds or [0], np.float32), sample.x.shape[1]
        )


class Fourier(Step):
    """Random features of a Gaussian kernel (Rahimi and Recht 2007), which store no patient's row.

    The kernel is `exp(-sharpness * squared distance / (2 * total variance))`.
    """

    features: int = 256
    sharpness: float = 0.5

    def fit(self, sample: Sample, rng: Generator) -> Form:
        variance = max(float(sample.x.var(axis=0).sum()), 1e-12)
        draws = rng.standard_normal((sample.x.shape[1], self.features // 2), np.float32)
        return Waves(draws * np.float32(np.sqrt(self.sharpness / variance)))
