"""Classes as Gaussian clouds: naive Bayes, and discriminant analysis (Friedman 1989)."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats
from prognos.data.columns import SHARED_BY
from prognos.knobs import Range, Size, knob
from prognos.learners.base import FormPath, Learner, Path, contrast_of
from prognos.model.branching import quadratic
from prognos.model.forms import Apply, Chain, Form, Linear
from prognos.sample import Sample

SHRINKAGES = (0.9, 0.5, 0.2, 0.05, 0.005)


@dataclass(frozen=True)
class Clouds:
    """A class of very few is given everyone's shares, since its mean would give its rows away."""

    shares: Floats
    """Each row's share in each class's moments."""
    priors: Floats
    means: Floats
    x: Floats

    @classmethod
    def of(cls, sample: Sample) -> Clouds:
        sample.deadline.check()
        members = np.arange(len(contrast_of(sample)))[:, None] == sample.y
        totals = np.maximum(members @ sample.weights.astype(float), 0.5)
        shares = (members | (members.sum(axis=1, keepdims=True) < SHARED_BY)) * sample.weights
        shares = shares / shares.sum(axis=1, keepdims=True, dtype=float)
        return cls(shares, totals / totals.sum(), shares @ sample.x, sample.x)

    def deviations(self) -> list[Floats]:
        """For each class, rows whose products sum to its covariance."""
        each = zip(self.shares, self.means, strict=True)
        return [(self.x[own > 0] - mean) * np.sqrt(own[own > 0, None]) for own, mean in each]


class NaiveBayes(Learner):
    """Each class's variances are pulled toward the pooled ones, less and less along the path."""

    def points(self) -> list[str]:
        return [f"variances pooled by {shrinkage:g}" for shrinkage in SHRINKAGES]

    def cost(self, size: Size) -> float:
        return 1e-3 + 3e-8 * size.cells

    def fit(self, sample: Sample, rng: Generator) -> Path:
        clouds, contrast, forms = Clouds.of(sample), contrast_of(sample), []
        own = np.array([np.square(each).sum(axis=0) for each in clouds.deviations()]) + 1e-6
        for shrinkage in SHRINKAGES:
            variances = (1 - shrinkage) * own + shrinkage * clouds.priors @ own
            slopes = clouds.means / variances
            bias = np.log(clouds.priors) - (slopes * clouds.means + np.log(variances)).sum(1) / 2
            squares = -0.5 / variances.T
            forms.append(quadratic(slopes.T @ contrast, squares @ contrast, bias @ contrast))
        return FormPath(forms)


class Discriminant(Learner):
    """Covariances are shrunk toward a sphere. If `quadratic`, each class has some of its own."""

    quadratic: bool = knob(False, [False, True])
    pooling: float = knob(0.5, Range(0.0, 0.95), quadratic=True)

    def points(self) -> list[str]:
        return [f"shrunk by {shrinkage:g}" for shrinkage in SHRINKAGES]

    def cost(self, size: Size) -> float:
        each = (size.scores + 1) * self.quadratic + 1
        return 1e-3 + 3e-10 * size.cells * size.columns + each * 2e-9 * size.columns**3

    def fit(self, sample: Sample, rng: Generator) -> Path:
        clouds, contrast = Clouds.of(sample), contrast_of(sample)
        own = np.array([each.T @ each for each in clouds.deviations()])
        pooled = np.tensordot(clouds.priors, own, 1)[None]
        mixed = (1 - self.pooling) * own + self.pooling * pooled if self.quadratic else pooled
        variances, axes = np.linalg.eigh(mixed)
        sphere, forms = variances.mean(axis=1, keepdims=True) + 1e-6, []
        for shrinkage in SHRINKAGES:
            shrunk = (1 - shrinkage) * np.maximum(variances, 0) + shrinkage * sphere
            whiteners = axes / np.sqrt(shrunk)[:, None]
            levels = np.log(clouds.priors) - np.log(shrunk).sum(axis=1) / 2
            forms.append(self._form(whiteners, clouds.means, levels, contrast))
        return FormPath(forms)

    def _form(self, whiteners: Floats, means: Floats, levels: Floats, contrast: Floats) -> Form:
        centres = (means[:, None] @ whiteners)[:, 0]
        if not self.quadratic:
            bias = levels - np.square(centres).sum(axis=1) / 2
            return _linear(whiteners[0] @ centres.T @ contrast, bias @ contrast)
        halves = _linear(-contrast.repeat(means.shape[1], axis=0) / 2, levels @ contrast)
        return Chain(
            (_linear(np.hstack(list(whiteners)), -centres.ravel()), Apply("square"), halves)
        )


def _linear(weights: Floats, bias: Floats) -> Form:
    return Linear(weights.astype(np.float32), bias.astype(np.float32))
