"""One predicted number beside what happened: all that most plots and tables need of a task."""

from dataclasses import dataclass, replace

import numpy as np

from prognos.arrays import Array, Floats
from prognos.tasks.metrics import mean


@dataclass(frozen=True)
class Question:
    predicted: Floats
    observed: Floats
    """A value; or for a risk, 1 for a case and 0 for any other."""
    weights: Floats
    """With these, the rows whose outcome is known stand for all."""
    label: str = ""
    """The class, or the cause."""
    when: str = ""

    @property
    def name(self) -> str:
        return f"{self.label} by {self.when}" if self.when else self.label

    @property
    def rate(self) -> float:
        return float(mean(self.observed, self.weights))

    @property
    def answerable(self) -> bool:
        """Whether the known outcomes differ at all."""
        known = self.observed[self.weights > 0]
        return bool(len(known) and np.ptp(known))

    def take(self, rows: Array) -> Question:
        return replace(
            self,
            predicted=self.predicted[rows],
            observed=self.observed[rows],
            weights=self.weights[rows],
        )
