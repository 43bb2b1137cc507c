"""Kernel machines on random features (Rahimi and Recht 2007), which store no patient's row."""

from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

from prognos.arrays import Floats
from prognos.clock import Deadline
from prognos.knobs import Range, Size, knob
from prognos.learners.base import Learner, LedPath, Path
from prognos.learners.ridge import Ridge
from prognos.model.forms import Form, Waves
from prognos.sample import Sample

RIDGE = Ridge(0.03, 300, 8)


def waves(x: Floats, features: int, sharpness: float | Floats, rng: Generator) -> Form:
    """For the kernel `exp(-Σ sharpness * difference² / (2 * total variance))`."""
    variance = max(float(x.var(axis=0).sum()), 1e-12)
    draws = rng.standard_normal((x.shape[1], features // 2), np.float32)
    return Waves(draws * np.sqrt(np.reshape(sharpness, (-1, 1)) / variance).astype(np.float32))


def _ridge_on(form: Form, sample: Sample, rng: Generator) -> Path:
    return LedPath(form, RIDGE.fit(sample.showing(form(sample.x)), rng))


class SupportVectors(Learner):
    """Solved in the primal (Chapelle 2007), for a path of penalties."""

    kernel: str = knob("gaussian", ["gaussian", "linear"])
    sharpness: float = knob(0.5, Range(0.05, 4.0, log=True), kernel="gaussian")
    features: int = knob(256, [128, 256, 512], kernel="gaussian")

    loss: ClassVar = "Hinge"

    def points(self) -> list[str]:
        return RIDGE.points()

    def cost(self, size: Size) -> float:
        columns = size.columns if self.kernel == "linear" else self.features
        return RIDGE.cost(Size(size.rows, columns, size.scores))

    def fit(self, sample: Sample, rng: Generator) -> Path:
        if self.kernel == "linear":
            return RIDGE.fit(sample, rng)
        return _ridge_on(waves(sample.x, self.features, self.sharpness, rng), sample, rng)


class GaussianProcess(Learner):
    """The posterior mode, under a Gaussian kernel with a length for each column.

    The lengths maximise the exact marginal likelihood of some `rows`' residuals. Their logarithms
    have a prior deviation of `freedom` about their mean.
    """

    freedom: float = knob(1.5, Range(0.3, 3.0, log=True))
    rows: int = knob(200, [200, 400])
    features: int = knob(256, [256, 512])

    def points(self) -> list[str]:
        return RIDGE.points()

    def cost(self, size: Size) -> float:
        rows = min(size.rows, self.rows)
        lengths = 1.5e-9 * rows**2 * (rows + size.columns)
        return lengths + RIDGE.cost(Size(size.rows, self.features, size.scores))

    def fit(self, sample: Sample, rng: Generator) -> Path:
        some = rng.permutation(len(sample.x))[: self.rows]
        residuals = (sample.expand_null().gradient / sample.weights).T[some]
        sharpness = self.sharpness(sample.x[some], residuals, sample.deadline)
        return _ridge_on(waves(sample.x, self.features, sharpness, rng), sample, rng)

    def sharpness(self, x: Floats, residuals: Floats, deadline: Deadline) -> Floats:
        z = x / np.sqrt(max(x.var(axis=0, dtype=float).sum(), 1e-12), dtype=float)
        t = residuals / (residuals.std(dtype=float) + 1e-12)

        def objective(logs: Floats) -> tuple[float, Floats]:
            deadline.check()
            value, gradient = surprise(logs, z, t)
            spread = np.append(logs[:-2] - logs[:-2].mean(), [0, 0]) / self.freedom
            return value + spread @ spread / 2, gradient + spread / self.freedom

        start = np.full(x.shape[1] + 2, -0.7)
        limits = {"bounds": [(-6, 4)] * len(start), "options": {"maxfun": 15, "ftol": 1e-4}}
        return np.exp(minimize(objective, start, jac=True, method="L-BFGS-B", **limits).x[:-2])


def surprise(logs: Floats, x: Floats, t: Floats) -> tuple[float, Floats]:
    """The negative log marginal likelihood and its gradient (Rasmussen and Williams 2006, 5.9).

    `logs` are those of each column's sharpness, of the signal's variance and of the noise's.
    """
    z, (signal, noise) = x * np.exp(logs[:-2] / 2), np.exp(logs[-2:])
    halves = np.square(z).sum(axis=1) / 2
    kernel = signal * np.exp(z @ z.T - halves - halves[:, None])
    factor = cho_factor(kernel + noise * np.eye(len(x)), check_finite=False)
    inverse = cho_solve(factor, np.eye(len(x)), check_finite=False)
    solved = inverse @ t
    pull = (t.shape[1] * inverse - solved @ solved.T) / 2
    weighted = pull * kernel
    of_columns = (z * (weighted @ z)).sum(axis=0) - weighted.sum(axis=1) @ np.square(z)
    value = (t * solved).sum() / 2 + t.shape[1] * np.log(factor[0].diagonal()).sum()
    return float(value), np.append(of_columns, [weighted.sum(), noise * pull.trace()])
