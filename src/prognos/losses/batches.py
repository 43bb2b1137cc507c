"""Any loss, with a level of its own for each batch."""

from collections.abc import Callable

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.losses.base import Loss
from prognos.model.forms import Form
from prognos.tasks.base import Expansion


class WithinBatches(Loss, listed=False):
    """The levels are fitted first, so that a learner gains nothing by recognising a batch.

    They are not delivered: a model needs no batch to predict.
    """

    def __init__(self, inner: Loss, batches: Ints) -> None:
        super().__init__(inner.task, inner.y, inner.weights)
        self.inner = inner
        members = (batches[:, None] == np.unique(batches)).astype(np.float32)
        levels = np.zeros((len(inner.null), members.shape[1]), np.float32)
        for _ in range(15):
            around = inner.expand(inner.null[:, None] + levels @ members.T)
            levels -= np.clip(
                0.7 * (around.gradient @ members) / (around.curvature @ members + 0.05), -1, 1
            )
        self.offsets = levels @ members.T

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
