"""Elastic-net paths for any task's loss (Friedman, Hastie and Tibshirani 2010)."""

import numpy as np
from numba import njit
from numpy.random import Generator

from prognos.arrays import Floats
from prognos.knobs import Range, Size, knob
from prognos.learners.base import Learner, LinearPath
from prognos.sample import Sample


class ElasticNet(Learner):
    """Penalties fall from the smallest that keeps every weight at zero to `weakest` of it.

    `lasso` is the share of the penalty that falls on absolute values, and the rest on squares.
    """

    lasso: float = knob(0.5, Range(0.05, 1.0, log=True))
    weakest: float = knob(0.01, [0.03, 0.01, 0.003])
    count: int = 8
    iterations: int = 4
    tolerance: float = 0.01

    def shares(self) -> Floats:
        return np.geomspace(1, self.weakest, self.count + 1)[1:]

    def points(self) -> list[str]:
        return [f"{share:.2g} of the full penalty" for share in self.shares()]

    def cost(self, size: Size) -> float:
        return self.count * size.scores * (2e-4 + 5e-9 * size.cells)

    def fit(self, sample: Sample, rng: Generator) -> LinearPath:
        columns = np.ascontiguousarray(sample.x.T)
        strongest = float(np.abs(sample.expand_null().gradient @ sample.x).max()) / self.lasso
        # The intercept is the last weight.
        weights = np.zeros((len(sample.null), len(columns) + 1), np.float32)
        weights[:, -1] = sample.null
        path = []
        for penalty in strongest * self.shares():
            weights = self._solve(sample, columns, weights, float(penalty))
            path.append(weights)
        stacked = np.array(path)
        return LinearPath(stacked[..., :-1], stacked[..., -1])

    def _solve(self, sample: Sample, columns: Floats, weights: Floats, penalty: float) -> Floats:
        """Proximal Newton steps. Only a step that helps is taken, so the path cannot diverge."""
        l1, l2 = penalty * self.lasso, penalty * (1 - self.lasso)

        def evaluate(trial: Floats) -> tuple[Floats, float]:
            slopes = trial[:, :-1]
            scores = slopes @ columns + trial[:, -1:]
            loss = sample.loss.total(scores)
            return scores, float(
                loss + l1 * np.abs(slopes).sum() + l2 * np.vdot(slopes, slopes) / 2
            )

        scores, cost = evaluate(weights)
        for _ in range(self.iterations):
            sample.deadline.check()
            around = sample.loss.expand(scores)
            proposed = weights.copy()
            curvature = around.curvature + 1e-4 * sample.weights
            _sweep(columns, around.gradient, curvature, proposed, l1, l2, self.tolerance / 10)
            for _ in range(6):
                scores, lowered = evaluate(proposed)
                if lowered <= cost:
                    break
                proposed = (proposed + weights) / 2
            else:
                break
            weights, gain, cost = proposed, cost - lowered, lowered
            if gain < self.tolerance:
                break
        return weights


@njit(cache=True, nogil=True, fastmath=True)
def _sweep(
    columns: Floats,
    gradients: Floats,
    curvatures: Floats,
    weights: Floats,
    l1: float,
    l2: float,
    tolerance: float,
) -> None:
    """Coordinate descent on the penalised quadratic, in place.

    Every fifth sweep visits all the columns, and the others only those in the model.
    """
    count, rows = columns.shape
    for k in range(len(weights)):
        gradient, curvature, w = gradients[k], curvatures[k], weights[k]
        for sweep in range(25):
            slope = bend = np.float32(0)
            for i in range(rows):
                slope += gradient[i]
                bend += curvature[i]
            shift = slope / (bend + np.float32(0.01))
            w[count] -= shift
            for i in range(rows):
                gradient[i] -= shift * curvature[i]
            gain = 0.0
            for j in range(count):
                if w[j] == 0 and sweep % 5:
                    continue
                x = columns[j]
                slope = bend = np.float32(0)
                for i in range(rows):
                    slope += gradient[i] * x[i]
                    bend += curvature[i] * x[i] * x[i]
                pull = bend * w[j] - slope
                moved = np.sign(pull) * max(abs(pull) - l1, 0.0) / (bend + l2 + 1e-12)
                change = np.float32(moved) - w[j]
                if change != 0:
                    w[j] = moved
                    gain += (bend + l2) * change * change
                    for i in range(rows):
                        gradient[i] += change * curvature[i] * x[i]
            if gain < tolerance and sweep % 5 == 0:
                break
