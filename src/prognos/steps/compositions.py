"""Ways to look at counts and relative abundances."""

import numpy as np
from numpy.random import Generator

from prognos.model.assay_forms import Ranks, RowScores
from prognos.model.forms import Above, Chain, Compress, Form
from prognos.sample import Sample
from prognos.steps.base import Step


class LogShares(Step):
    """Logarithms that set in near the smallest values seen. `centred` makes them log-ratios."""

    centred: bool = False

    def fit(self, sample: Sample, rng: Generator) -> Form:
        some = sample.x.ravel()[:: 2 * (sample.x.size // 100_000) + 1]
        small = np.quantile(some[some > 0], 0.1) if (some > 0).any() else 1
        logs = Compress(np.full(1, 1 / small, np.float32))
        return Chain((logs, RowScores(scaled=False))) if self.centred else logs


class Rank(Step):
    """Where each value lies among its column's, from 0 to 1."""

    pieces: int = 4

    def fit(self, sample: Sample, rng: Generator) -> Form:
        ordered = np.sort(sample.x[:: 1 + len(sample.x) // 1000].T)
        places = np.linspace(0.02, 0.98, self.pieces + 1) * (ordered.shape[1] - 1)
        # The mean of two neighbours, so that no knot is one sample's value.
        knots = (
            ordered[:, np.floor(places).astype(int)] + ordered[:, np.floor(places).astype(int) + 1]
        ).T / 2
        return Ranks(np.ascontiguousarray(knots))


class Presence(Step):
    def fit(self, sample: Sample, rng: Generator) -> Form:
        width = sample.x.shape[1]
        return Above(np.arange(width), np.zeros(width, np.float32), width)
