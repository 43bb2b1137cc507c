"""The loss of a support vector machine."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from prognos.arrays import Floats
from prognos.losses.base import Loss
from prognos.model.forms import Affine, Form
from prognos.tasks.base import Expansion

TUBE = 0.25
"""The error in a quantity that costs nothing, in its deviations."""


class Hinge(Loss):
    """The squared hinge, of each class against the rest; or the squared error beyond `TUBE`."""

    @cached_property
    def targets(self) -> Floats:
        targets = self.task.targets(self.y)
        return 2 * targets - 1 if self.task.risky else targets

    @cached_property
    def null(self) -> Floats:
        return np.average(self.targets, axis=1, weights=self.weights).astype(np.float32)

    def _excess(self, scores: Floats) -> Floats:
        errors = scores - self.targets
        if self.task.risky:
            return errors * (errors * self.targets < 0)
        return errors - np.clip(errors, -TUBE, TUBE)

    def total(self, scores: Floats) -> float:
        return float(np.square(self._excess(scores)).sum(axis=0) @ self.weights / 2)

    def expand(self, scores: Floats) -> Expansion:
        excess = self._excess(scores)
        return Expansion(excess * self.weights, ((excess != 0) + np.float32(0.02)) * self.weights)

    def heads(self, scores: Callable[[], Floats]) -> list[Form]:
        """Within the margin a score is twice a risk less one, so this is the link's tangent."""
        if not self.task.risky:
            return []
        rate = np.clip((self.null + 1) / 2, 0.1, 0.9)
        slope = 1 / (2 * rate * (1 - rate * (len(rate) == 1)))
        centre = self.null - self.task.null(self.y, self.weights) / slope
        return [Affine(centre.astype(np.float32), slope.astype(np.float32), 30.0)]
