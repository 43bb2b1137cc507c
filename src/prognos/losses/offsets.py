"""Any loss, with a part of each row's scores settled beforehand."""

from collections.abc import Callable

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.losses.base import Loss
from prognos.model.forms import Form
from prognos.tasks.base import Expansion


class Offset(Loss, listed=False):
    """A learner gains nothing by repeating the offsets. They are not delivered with its form."""

    def __init__(self, inner: Loss, offsets: Floats) -> None:
        super().__init__(inner.task, inner.y, inner.weights)
        self.inner, self.offsets = inner, offsets

    @property
    def null(self) -> Floats:
        return self.inner.null

    def total(self, scores: Floats) -> float:
        return self.inner.total(scores + self.offsets)

    def expand(self, scores: Floats) -> Expansion:
        return self.inner.expand(scores + self.offsets)

    def gradient(self, scores: Floats, rows: Ints) -> Floats:
        return self.inner.gradient(scores + self.offsets[:, rows], rows)

    def heads(self, scores: Callable[[], Floats]) -> list[Form]:
        return self.inner.heads(scores)


def within_batches(inner: Loss, batches: Ints) -> Loss:
    """With a level for each batch, by damped Newton steps. So a model needs no batch to predict."""
    members = (batches[:, None] == np.unique(batches)).astype(np.float32)
    levels = np.zeros((len(inner.null), members.shape[1]), np.float32)
    for _ in range(15):
        around = inner.expand(inner.null[:, None] + levels @ members.T)
        step = (around.gradient @ members) / (around.curvature @ members + 0.05)
        levels -= np.clip(0.7 * step, -1, 1)
    return Offset(inner, levels @ members.T)
