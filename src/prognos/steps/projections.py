"""Principal and independent components, and nearness to clusters."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from prognos.arrays import Array, Floats
from prognos.data.columns import SHARED_BY
from prognos.knobs import Size, knob
from prognos.model.branching import Beside, quadratic
from prognos.model.forms import Apply, Chain, Form, Linear
from prognos.sample import Sample
from prognos.steps.base import Step

MOST_ROWS, ITERATIONS = 3000, 30


class PCA(Step):
    """The leading components. With a `whitening` of 1 they all have one variance."""

    most: int = knob(10, [3, 6, 12, 25, 50, 100])
    whitening: float = knob(0.0, [0.0, 0.5, 1.0])

    def after(self, size: Size) -> Size:
        return replace(size, columns=min(self.most, size.columns))

    def cost(self, size: Size) -> float:
        return 2e-3 + 1e-9 * size.cells * min(self.most + 10, size.columns)

    def fit(self, sample: Sample, rng: Generator) -> Form:
        axes, deviations = _principal(sample.x, self.most, rng)
        gains = deviations**-self.whitening
        gains /= np.sqrt(np.mean(np.square(gains * deviations)))
        return _centred(axes * gains, sample.x)


class ICA(Step):
    """The leading components, turned to be as far from Gaussian as can be (Hyvärinen 1999)."""

    most: int = knob(6, [3, 6, 12, 25])

    def after(self, size: Size) -> Size:
        return replace(size, columns=min(self.most, size.columns))

    def cost(self, size: Size) -> float:
        return PCA(self.most).cost(size) + 1e-3 + 1e-7 * min(size.rows, MOST_ROWS) * self.most

    def fit(self, sample: Sample, rng: Generator) -> Form:
        axes, deviations = _principal(sample.x, self.most, rng)
        white = _centred(axes / deviations, sample.x)(_some(sample.x))
        turn = rng.standard_normal((len(deviations),) * 2, np.float32)
        for _ in range(ITERATIONS):  # Gaussian components never settle, and any turn suits them.
            bent = np.tanh(white @ turn)
            left, _, right = np.linalg.svd(white.T @ bent - turn * (1 - bent * bent).sum(axis=0))
            turn = left @ right
        return _centred(axes / deviations @ turn, sample.x)


class Clusters(Step):
    """Add each row's nearness to the centres of k-means, of those that several patients share."""

    count: int = knob(8, [4, 8, 16, 32])

    def after(self, size: Size) -> Size:
        return replace(size, columns=size.columns + self.count)

    def cost(self, size: Size) -> float:
        return 2e-3 + 1e-8 * min(size.rows, MOST_ROWS) * self.count * (size.columns / 4 + 10)

    def fit(self, sample: Sample, rng: Generator) -> Form:
        x, width = _some(sample.x).astype(float), sample.x.shape[1]
        centres = x[rng.permutation(len(x))[: self.count]]
        for _ in range(ITERATIONS // 2):
            labels = (np.square(centres).sum(axis=1) - 2 * x @ centres.T).argmin(axis=1)
            used, labels = np.unique(labels, return_inverse=True)
            members = np.equal.outer(np.arange(len(used)), labels)
            centres = members @ x / members.sum(axis=1, keepdims=True)
        reach = np.square(x - centres[labels]).sum(axis=1).mean() + 1e-6
        patients = np.unique([labels, _some(sample.groups)], axis=1)[0]
        centres = centres[np.bincount(patients, minlength=len(centres)) >= SHARED_BY].T
        squares, bias = np.full(centres.shape, -0.5 / reach), -np.square(centres).sum(axis=0) / 2
        nearness = quadratic(centres / reach, squares, bias / reach + np.log(4))
        return Beside((Chain(()), Chain((nearness, Apply("exp")))), (width, len(bias)))


def _some(x: Array) -> Array:
    return x[:: 1 + len(x) // MOST_ROWS]


def _principal(x: Floats, most: int, rng: Generator) -> tuple[Floats, Floats]:
    """Axes and their deviations. They are far fewer than the rows, or they would span them."""
    from sklearn.utils.extmath import randomized_svd

    x = _some(x)
    count, seed = max(min(most, x.shape[1], len(x) // SHARED_BY), 1), int(rng.integers(2**31))
    _, lengths, axes = randomized_svd(x - x.mean(axis=0), count, n_iter=3, random_state=seed)
    kept = lengths >= 1e-3 * lengths[0]
    return axes[kept].T, lengths[kept] / np.sqrt(len(x)) + 1e-9


def _centred(weights: Floats, x: Floats) -> Form:
    weights = np.ascontiguousarray(weights, np.float32)
    return Linear(weights, -x.mean(axis=0) @ weights)
