"""Filling gaps from a row's other columns."""

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, Ints
from prognos.knobs import Size, knob
from prognos.model.forms import Chain, Form, Linear, Refill
from prognos.sample import Sample
from prognos.steps.base import Step
from prognos.steps.numbers import Impute, Standardise, Unskew

MOST_ROWS = 5000


class Complete(Step):
    """Impute, unskew and standardise; then guess each gap again from the rest of its row.

    The guesses and the covariance that they rest on are improved in turn, `passes` times. With a
    `rank`, guesses come from that many principal components, shrunk as in regularised iterative
    PCA (Josse and Husson 2012). Without, each column is a ridge regression on all the others, as
    in chained equations.
    """

    rank: int | None = knob(None, [None, 3, 8])
    ridge: float = 0.05
    passes: int = 3
    rounds: int = 12

    def cost(self, size: Size) -> float:
        whole = 0 if self.rank else 4e-9 * size.columns**3
        return 4e-3 + 5e-8 * size.cells + whole

    def fit(self, sample: Sample, rng: Generator) -> Form:
        x, forms = sample.x, []
        for step in (Impute(), Unskew(), Standardise()):
            form, sample = step.fit_apply(sample, rng)
            forms.append(form)
        every = 1 + len(x) // MOST_ROWS
        gaps = np.isnan(x[::every])
        columns = np.flatnonzero(gaps.any(axis=0))
        z = sample.x[::every, : x.shape[1]].copy()
        for _ in range(self.passes):
            sample.deadline.check()
            guess = (
                self._regressions(z, columns)
                if self.rank is None
                else self._components(z, columns, self.rank)
            )
            refill = Refill(Chain(tuple(forms)), columns, guess, self.rounds)
            refill.settle(z, gaps[:, columns])
        return refill

    def _regressions(self, z: Floats, columns: Ints) -> Form:
        """Each guess moves only part of the way, so that columns missing together cannot swing."""
        centre = z.mean(axis=0)
        covariance = (z - centre).T @ (z - centre) / len(z)
        precision = np.linalg.inv(covariance + self.ridge * np.eye(len(centre)))
        pull = precision[:, columns] / precision.diagonal()[columns]
        steepest = np.linalg.eigvals(pull[columns]).real.max(initial=1)
        weights = -pull * min(1, 1.8 / steepest)
        weights[columns, np.arange(len(columns))] += 1
        weights = weights.astype(np.float32)
        return Linear(weights, centre[columns] - centre @ weights)

    def _components(self, z: Floats, columns: Ints, rank: int) -> Form:
        from sklearn.utils.extmath import randomized_svd

        centre = z.mean(axis=0)
        _, lengths, axes = randomized_svd(z - centre, rank, random_state=0)
        variances = lengths**2 / len(z)
        noise = max(z.var(axis=0).sum() - variances.sum(), 0) / max(z.shape[1] - rank, 1)
        kept = np.maximum(1 - (noise + self.ridge) / np.maximum(variances, 1e-9), 0)
        down = Linear(axes.T.copy(), -centre @ axes.T)
        return Chain(
            (down, Linear((kept[:, None] * axes[:, columns]).astype(np.float32), centre[columns]))
        )
