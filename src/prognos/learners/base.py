"""What a learner is, and the path of models that one fit gives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import ClassVar, Protocol, dataclass_transform

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats
from prognos.knobs import Size
from prognos.model.forms import Chain, Form, Linear
from prognos.sample import Sample

LEARNERS: dict[str, type[Learner]] = {}


class Path(Protocol):
    """Models from the simplest to the most flexible, fitted for the price of one."""

    def form(self, point: int) -> Form: ...

    def scores(self, x: Floats) -> Floats:
        """What every point's form gives, shaped `(points, width, rows)`."""


@dataclass_transform(frozen_default=True)
class Learner(ABC):
    """A way to fit a path. Its fields are its settings."""

    refits: ClassVar[bool] = True
    """Whether to deliver a fit on all rows, rather than the mean of the folds' forms."""
    loss: ClassVar[str | None] = None
    """The one of `LOSSES` that it needs, if it cannot take any."""
    lasting: ClassVar[str | None] = None
    """The setting that counts its rounds, if it has any."""
    together: ClassVar[bool] = False
    """Whether all the folds are to be fitted in one pass."""
    deep: ClassVar[bool] = False
    """Whether it needs PyTorch."""

    def __init_subclass__(cls, listed: bool = True) -> None:
        """One that is not `listed` has settings that no portfolio can give."""
        dataclass(frozen=True)(cls)
        if listed:
            LEARNERS[cls.__name__] = cls

    @abstractmethod
    def points(self) -> Sequence[str]:
        """What each point on the path is, in words. It is the same in every fold."""

    def preferences(self) -> Floats | None:
        """Each point's log prior, if they are not all as likely to be the best."""
        return None

    def cost(self, size: Size) -> float:
        return 0.02 + 1e-6 * size.cells

    def shortened(self, share: float) -> Learner:
        """With only this share of its rounds."""
        if not self.lasting or share >= 1:
            return self
        rounds = getattr(self, self.lasting)
        return type(self)(
            **vars(self) | {self.lasting: max(round(rounds * share), min(rounds, 10))}
        )

    @abstractmethod
    def fit(self, sample: Sample, rng: Generator) -> Path:
        """A path that gives the scores of the sample's loss."""

    def fit_task(self, sample: Sample, rng: Generator, loss: str | None = None) -> Path:
        """A path that gives the task's scores, by way of this loss or else the usual one."""
        return self.fit_tasks([sample], [rng], loss)[0]

    def fit_tasks(
        self, samples: Sequence[Sample], rngs: Sequence[Generator], loss: str | None
    ) -> list[Path]:
        samples = [replace(each, loss_name=loss or self.loss) for each in samples]
        return list(map(_headed, samples, self.fit_together(samples, rngs), strict=True))

    def fit_together(self, samples: Sequence[Sample], rngs: Sequence[Generator]) -> list[Path]:
        return list(map(self.fit, samples, rngs, strict=True))

    def born_of(self, parent: Learner) -> Learner:
        """The one that starts from what `parent` has learnt, if it can."""
        return self


def _headed(sample: Sample, path: Path) -> Path:
    heads = sample.loss.heads(lambda: path.scores(sample.x))
    return HeadedPath(path, heads) if heads else path


def checkpoints(shares: Sequence[float], steps: int) -> list[int]:
    return [max(1, round(share * steps)) for share in shares]


def contrast_of(sample: Sample) -> Floats:
    """The matrix that turns each class's log density, or its votes, into scores."""
    width = sample.task.width
    return (np.eye(width) - 1 / width if width > 1 else np.array([[-1], [1]])).astype(np.float32)


@dataclass(frozen=True)
class LedPath:
    lead: Form
    """It comes before every point's own."""
    path: Path

    def form(self, point: int) -> Form:
        return Chain((self.lead, self.path.form(point)))

    def scores(self, x: Floats) -> Floats:
        return self.path.scores(self.lead(x))


@dataclass(frozen=True)
class HeadedPath:
    path: Path
    heads: Sequence[Form]
    """One for each point, or one for them all."""

    def form(self, point: int) -> Form:
        return Chain((self.path.form(point), self.heads[point % len(self.heads)]))

    def scores(self, x: Floats) -> Floats:
        each = zip(cycle(self.heads), self.path.scores(x))
        return np.array([head(scores.T).T for head, scores in each])


@dataclass(frozen=True)
class FormPath:
    forms: Sequence[Form]

    def form(self, point: int) -> Form:
        return self.forms[point]

    def scores(self, x: Floats) -> Floats:
        return np.array([form(x).T for form in self.forms])


@dataclass(frozen=True)
class LinearPath:
    weights: Floats
    """Shaped `(points, width, columns)`."""
    bias: Floats

    def form(self, point: int) -> Form:
        return Linear(self.weights[point].T.copy(), self.bias[point].copy())

    def scores(self, x: Floats) -> Floats:
        return stacked_product(self.weights, x.T) + self.bias[..., None]


def stacked_product(stack: Floats, matrix: Floats) -> Floats:
    """`stack @ matrix` as one product, which reads the matrix once and not once for each point."""
    points, width, columns = stack.shape
    return (stack.reshape(points * width, columns) @ matrix).reshape(points, width, -1)
