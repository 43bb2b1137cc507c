"""A loss is one way to put a task to a learner.

It may have scores of its own, as Cox's has one for all periods. Then it also has a *head*: a form
that turns those into the task's scores, in which all candidates are compared and blended.
"""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from prognos.arrays import Array, Floats, Ints
from prognos.model.forms import Affine, Chain, Form
from prognos.tasks import Survival, Task
from prognos.tasks.base import Expansion
from prognos.tasks.timed.task import LARGEST_SCORE

LOSSES: dict[str, type[Loss]] = {}


class Loss(ABC):
    """The weighted sum over some rows, as a function of scores shaped `(..., width, rows)`."""

    def __init_subclass__(cls, listed: bool = True) -> None:
        if listed and not inspect.isabstract(cls):
            LOSSES[cls.__name__] = cls

    def __init__(self, task: Task, y: Array, weights: Floats) -> None:
        self.task, self.y, self.weights = task, y, weights

    @property
    @abstractmethod
    def null(self) -> Floats:
        """The constant model's scores, shaped `(width,)`."""

    @abstractmethod
    def total(self, scores: Floats) -> float: ...

    @abstractmethod
    def expand(self, scores: Floats) -> Expansion: ...

    def gradient(self, scores: Floats, rows: Ints) -> Floats:
        """That of the loss on these rows alone, given their scores."""
        return type(self)(self.task, self.y[rows], self.weights[rows]).expand(scores).gradient

    def objective(self) -> tuple[dict[str, Any], Array] | None:
        """LightGBM's parameters and labels, if it knows this loss."""
        return None

    def heads(self, scores: Callable[[], Floats]) -> list[Form]:
        """For a path with these `scores` on these rows: none, one, or one for each point."""
        return []


class Direct(Loss):
    """The task's own."""

    @cached_property
    def null(self) -> Floats:
        return self.task.null(self.y, self.weights).astype(np.float32)

    def total(self, scores: Floats) -> float:
        return float(self.task.losses(scores, self.y) @ self.weights)

    def expand(self, scores: Floats) -> Expansion:
        return self.task.expand(scores, self.y, self.weights)

    def objective(self) -> tuple[dict[str, Any], Array] | None:
        return self.task.objective(self.y)


class Timed(Loss):
    """A loss for the time to an event. Its head ends in a baseline hazard, by Breslow's method."""

    task: Survival

    @property
    def null(self) -> Floats:
        return np.zeros(len(self.task.causes), np.float32)

    @abstractmethod
    def shape(self, scores: Floats) -> Form:
        """From this loss's scores to the task's, up to each one's level."""

    def heads(self, scores: Callable[[], Floats]) -> list[Form]:
        found: list[Form] = []
        for own in scores():
            shape = self.shape(own)
            levels = self.task.levels(shape(own.T).T, self.y, self.weights).astype(np.float32)
            found.append(Chain((shape, Affine(-levels, np.ones_like(levels), LARGEST_SCORE))))
        return found

    @cached_property
    def events(self) -> Floats:
        """The weight of each row's event, under its cause."""
        causes = np.arange(1, len(self.task.causes) + 1)[:, None]
        return np.asarray(self.weights * (self.y["cause"] == causes))

    @property
    def spread(self) -> Floats:
        """The matrix that gives each cause's score to all of its periods."""
        return np.eye(len(self.task.causes), dtype=np.float32).repeat(self.task.periods, axis=1)
