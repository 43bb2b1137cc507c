"""Ridge paths for any task's loss, with all penalties solved side by side."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, Mask
from prognos.knobs import Size
from prognos.learners.base import Learner, LinearPath, stacked_product
from prognos.sample import Sample

LARGEST_DECOMPOSITION = 1200
INTERCEPT_PENALTY = 1e-2
"""Keeps the intercept of a class that the fold lacks finite."""


class Ridge(Learner):
    """A penalty is the columns' total variance over the prior variance of the score.

    So one grid of prior variances, from `least` to `most`, suits ten columns and ten thousand.
    """

    least: float = 0.01
    most: float = 3e4
    count: int = 12
    iterations: int = 25
    tolerance: float = 0.01
    """The gain in summed loss below which a penalty counts as solved."""

    def variances(self) -> Floats:
        return np.geomspace(self.least, self.most, self.count, dtype=np.float32)

    def points(self) -> list[str]:
        return [f"prior variance {variance:.3g}" for variance in self.variances()]

    def cost(self, size: Size) -> float:
        least = min(size.rows, size.columns)
        turning = 4e-11 * size.cells * least + 4e-10 * least**3
        return 2e-3 + turning + self.count * size.scores * size.rows * (1e-7 + 1e-9 * least)

    def fit(self, sample: Sample, rng: Generator) -> LinearPath:
        centre = sample.x.mean(axis=0)
        z, unrotate = _decorrelate(sample.x - centre)
        spectrum = np.einsum("ij,ij->j", z, z)
        penalties = max(spectrum.sum() / len(z), 1e-6) / self.variances()
        rotated, intercept = self._solve(sample, z, spectrum, penalties[:, None, None])
        weights = unrotate(rotated)
        return LinearPath(weights, intercept - weights @ centre)

    def on_subsets(self, sample: Sample, used: Mask, penalty: float) -> tuple[Floats, Floats]:
        """The weights and the bias of one penalty, with only the columns in each row of `used`."""
        centre = sample.x.mean(axis=0)
        z = sample.x - centre
        penalties = np.where(used, np.float32(penalty), np.float32(1e12))[:, None]
        weights, intercept = self._solve(sample, z, np.einsum("ij,ij->j", z, z), penalties)
        weights *= used[:, None]
        return weights, intercept - weights @ centre

    def _solve(
        self, sample: Sample, z: Floats, spectrum: Floats, penalties: Floats
    ) -> tuple[Floats, Floats]:
        """Conjugate gradients (Polak-Ribière) with a Newton step along each direction.

        The columns of `z` are orthogonal, so their sums of squares precondition it nearly
        perfectly. The intercept is the last coefficient, counted from the constant model's.
        """
        null, rows = sample.null, len(z)
        sizes = np.append(spectrum / rows, 1).astype(np.float32)
        count = len(penalties)
        ridge = np.full((count, 1, len(sizes)), INTERCEPT_PENALTY, np.float32)
        ridge[..., :-1] = penalties
        solved = np.zeros((count, len(null), len(sizes)), np.float32)
        live = np.arange(count)
        scores = np.tile(null[:, None], (count, 1, rows))
        direction, before = np.zeros_like(solved), np.zeros_like(solved)
        slope_before = np.ones((count, 1, 1), np.float32)
        for _ in range(self.iterations):
            sample.deadline.check()
            around = sample.loss.expand(scores)
            gradient = ridge * solved[live]
            gradient[..., :-1] += stacked_product(around.gradient, z)
            gradient[..., -1] += around.gradient.sum(axis=-1)
            scaled = gradient / (around.curvature.sum(axis=-1, keepdims=True) * sizes + ridge)
            slope = _dot(scaled, gradient)
            momentum = np.maximum(slope - _dot(scaled, before), 0) / slope_before
            direction = momentum * direction - scaled
            change = stacked_product(direction[..., :-1], z.T) + direction[..., -1:]
            bend = _dot(change, around.times(change)) + _dot(direction, ridge * direction)
            step = -_dot(gradient, direction) / (bend + 1e-30)
            step /= np.maximum(1, np.abs(step) * np.sqrt(_dot(change, change) / rows) / 3)
            solved[live] += step * direction
            scores += step * change
            before, slope_before = gradient, slope + 1e-30
            unsolved = slope.ravel() > 2 * self.tolerance
            if not unsolved.any():
                break
            if not unsolved.all():
                live, ridge, scores = live[unsolved], ridge[unsolved], scores[unsolved]
                direction, before = direction[unsolved], before[unsolved]
                slope_before = slope_before[unsolved]
        return solved[..., :-1], solved[..., -1] + null


def _dot(a: Floats, b: Floats) -> Floats:
    products: Floats = a.reshape(len(a), 1, -1) @ b.reshape(len(b), -1, 1)
    return products


def _decorrelate(x: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
    """Principal-component scores of `x`, and the map from their weights back to its columns'.

    A ridge penalty is the same in any rotation. With more columns than rows, all of this comes
    from the rows' Gram matrix, and the problem shrinks to its size.
    """
    if min(x.shape) > LARGEST_DECOMPOSITION:
        return x, lambda weights: weights
    if x.shape[1] <= len(x):
        axes = np.linalg.eigh(x.T @ x).eigenvectors
        return x @ axes, lambda weights: stacked_product(weights, axes.T)
    values, vectors = np.linalg.eigh(x @ x.T)
    kept = values > 1e-6 * values[-1]
    lengths, vectors = np.sqrt(values[kept]), vectors[:, kept]
    return vectors * lengths, lambda weights: stacked_product(weights / lengths @ vectors.T, x)
