"""The task's own likelihood, with hazard ratios that may change over time in a few ways."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.losses.base import Timed
from prognos.model.forms import Form, Linear
from prognos.tasks.base import Expansion

DRIFT = 0.3
"""How large a trend is expected to be, beside the effect that it changes."""
SPANS = 3


@dataclass(frozen=True)
class BasisExpansion(Expansion):
    basis: Floats
    inner: Expansion

    def times(self, direction: Floats) -> Floats:
        return self.basis @ self.inner.times(self.basis.T @ direction)


class Basis(Timed):
    """The task's scores are the constant model's, plus these scores times a `basis`."""

    @abstractmethod
    def over_periods(self) -> Floats:
        """The basis of one cause."""

    @cached_property
    def basis(self) -> Floats:
        return np.kron(np.eye(len(self.task.causes)), self.over_periods()).astype(np.float32)

    @cached_property
    def baseline(self) -> Floats:
        return self.task.null(self.y, self.weights).astype(np.float32)

    @property
    def null(self) -> Floats:
        return np.zeros(len(self.basis), np.float32)

    def whole(self, scores: Floats) -> Floats:
        return self.baseline[:, None] + self.basis.T @ scores

    def total(self, scores: Floats) -> float:
        return float(self.task.losses(self.whole(scores), self.y) @ self.weights)

    def expand(self, scores: Floats) -> Expansion:
        inner = self.task.expand(self.whole(scores), self.y, self.weights)
        gradient, curvature = self.basis @ inner.gradient, self.basis**2 @ inner.curvature
        return BasisExpansion(gradient, curvature, self.basis, inner)

    def gradient(self, scores: Floats, rows: Ints) -> Floats:
        inner = self.task.expand(self.whole(scores), self.y[rows], self.weights[rows])
        return self.basis @ inner.gradient

    def shape(self, scores: Floats) -> Form:
        return Linear(self.basis, self.baseline)


class Trend(Basis):
    """An effect, and its steady change. A penalty on both shrinks toward proportional hazards."""

    def over_periods(self) -> Floats:
        lateness = np.arange(self.task.periods) - (self.task.periods - 1) / 2
        return np.array([np.ones(len(lateness)), DRIFT * lateness / max(lateness.std(), 0.5)])


class Spans(Basis):
    """A score for each of a few spans of periods, free of the others. Each sets its own level."""

    def over_periods(self) -> Floats:
        count = min(SPANS, self.task.periods)
        span = np.arange(self.task.periods) * count // self.task.periods
        return np.asarray(span == np.arange(count)[:, None], float)

    def counts(self) -> tuple[Floats, Floats]:
        """Each row's events in each span, and how many the constant model expects."""
        expected = self.task.expected(self.baseline[:, None], self.y)
        return self.basis @ self.task.targets(self.y), self.basis @ expected

    def heads(self, scores: Callable[[], Floats]) -> list[Form]:
        return [Linear(self.basis, self.baseline)]
