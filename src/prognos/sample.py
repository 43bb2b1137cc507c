"""The training rows of one fold: all that a step or a learner may see."""

from dataclasses import dataclass, replace

import numpy as np

from prognos.arrays import Array, Floats, Ints
from prognos.clock import Deadline
from prognos.tasks import Task
from prognos.tasks.base import Expansion


@dataclass(frozen=True)
class Sample:
    x: Floats
    levels: Ints
    """How many codes each column has, or 0 for a number."""
    task: Task
    y: Array
    weights: Floats
    groups: Ints
    deadline: Deadline

    def showing(self, x: Floats) -> "Sample":
        """The same rows, described by other columns, all numbers."""
        return replace(self, x=x, levels=np.zeros(x.shape[1], int))

    @property
    def null(self) -> Floats:
        """The constant model's scores."""
        return self.task.null(self.y, self.weights).astype(np.float32)

    def expand(self, scores: Floats) -> Expansion:
        return self.task.expand(scores, self.y, self.weights)

    def expand_null(self) -> Expansion:
        return self.expand(np.repeat(self.null[:, None], len(self.y), axis=1))

    def association(self) -> Floats:
        """Each column's score statistic against the outcome; the columns must be standardised."""
        around = self.expand_null()
        spread = np.maximum(np.square(around.gradient).sum(axis=1, keepdims=True), 1e-12)
        statistic: Floats = (np.square(around.gradient @ self.x) / spread).sum(axis=0)
        return statistic
