"""Polygenic scores. Each is fitted to the residuals that a fold's screen has prepared."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.random import Generator
from scipy.special import chdtri

from prognos.arrays import Floats
from prognos.clock import OutOfTimeError
from prognos.learners.base import FormPath, Learner, Path
from prognos.model.forms import Form
from prognos.sample import Sample
from prognos.screen import HERITABILITIES, Screen, clumped

THRESHOLDS = (5e-8, 1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.05)


@dataclass(frozen=True)
class ScorePath:
    screen: Screen
    weights: Floats
    null: Floats

    def form(self, point: int) -> Form:
        return self.screen.form(self.weights[point], self.null)

    def scores(self, x: Floats) -> Floats:
        every = self.screen.form(
            np.concatenate(self.weights), np.tile(self.null, len(self.weights))
        )
        return every(x).T.reshape(*self.weights.shape[:2], -1)


class Ancestral(Learner):
    """The covariates and the components of ancestry, without penalty."""

    def points(self) -> list[str]:
        return ["with ancestry"]

    def fit(self, sample: Sample, rng: Generator) -> Path:
        screen = sample.screened
        return FormPath([screen.with_background(0 * screen.sums, screen.background.coefficients)])


class Score(Learner, listed=False):
    def fit(self, sample: Sample, rng: Generator) -> Path:
        return ScorePath(sample.screened, self.weights(sample.screened), sample.null)

    @abstractmethod
    def weights(self, screen: Screen) -> Floats:
        """Shaped `(points, outputs, variants)`."""


class Blup(Score):
    """With `reweighted`, a variant's prior variance follows its part in a first fit."""

    reweighted: bool = False

    def points(self) -> list[str]:
        return [f"heritability {share:g}" for share in HERITABILITIES]

    def weights(self, screen: Screen) -> Floats:
        if len(screen.polygenic) <= self.reweighted:
            raise OutOfTimeError
        return screen.polygenic[self.reweighted]


class Clumps(Score):
    """Clumping and thresholding: the strongest variant of each locus, with its own slope."""

    linked: float = 0.1

    def points(self) -> list[str]:
        return [f"p below {threshold:g}" for threshold in THRESHOLDS]

    def weights(self, screen: Screen) -> Floats:
        variants, correlations = screen.strongest
        leads = variants[clumped(np.square(correlations) > self.linked)]
        passed = screen.strength[leads] > chdtri(len(screen.sums), np.array(THRESHOLDS))[:, None]
        weights = np.zeros((len(THRESHOLDS), *screen.sums.shape), np.float32)
        weights[..., leads] = passed[:, None] * screen.sums[:, leads] / screen.squares[leads]
        return weights


class SparseScore(Score):
    """An elastic net on the strongest variants. It needs only their correlations, as lassosum does.

    A variant enters where its z score passes the threshold. `ridge` is a share of its own variance.
    """

    ridge: float = 0.0
    thresholds: tuple[float, ...] = (8, 5.5, 4.5, 3.8, 3.2, 2.7, 2.3, 1.9)

    def points(self) -> list[str]:
        return [f"z above {threshold:g}" for threshold in self.thresholds]

    def weights(self, screen: Screen) -> Floats:
        variants, correlations = screen.strongest
        weights = np.zeros((len(self.thresholds), *screen.sums.shape), np.float32)
        for output, residuals in enumerate(screen.background.residuals):
            unit = np.sqrt(screen.squares[variants]) * (residuals.std() + 1e-20)
            left, z = screen.sums[output, variants] / unit, np.zeros(len(variants), np.float32)
            for point, threshold in enumerate(self.thresholds):
                _descend(correlations, left, z, threshold, self.ridge)
                weights[point, output, variants] = z * unit / screen.squares[variants]
        return weights


@njit(cache=True, nogil=True, fastmath=True)
def _descend(correlations: Floats, left: Floats, z: Floats, threshold: float, ridge: float) -> None:
    """Coordinate descent, in place. `left` is each variant's z score given the present fit."""
    for _ in range(30):
        largest = 0.0
        for j in range(len(z)):
            pull = left[j] + z[j]
            change = np.float32(np.sign(pull) * max(abs(pull) - threshold, 0) / (1 + ridge) - z[j])
            if abs(change) > 1e-3:
                z[j] += change
                largest, row = max(largest, abs(float(change))), correlations[j]
                for k in range(len(z)):
                    left[k] -= change * row[k]
        if largest < 0.02:
            break
