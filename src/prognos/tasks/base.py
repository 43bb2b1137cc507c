"""What the engine needs to know about a kind of outcome.

Learners produce *scores* on the task's link scale, shaped `(..., width, rows)`. Any leading axes
are points on a path, so that one call serves a whole path.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from prognos.arrays import Array, Floats, Ints
from prognos.tasks.charts import Chart
from prognos.tasks.metrics import Metric


@dataclass(frozen=True)
class Expansion:
    """The weighted loss around some scores, to second order."""

    gradient: Floats
    curvature: Floats
    """The Hessian's diagonal."""

    def times(self, direction: Floats) -> Floats:
        """The Hessian's product with a change of scores."""
        return self.curvature * direction


class Task(ABC):
    """A kind of outcome. It holds no patient's data, so the model file stores it whole."""

    name: ClassVar[str]
    metrics: ClassVar[Mapping[str, Metric]]
    """The first is the headline figure."""
    loss_metric: ClassVar[str]
    """The metric that orders models as `losses` does."""
    link: ClassVar[Literal["identity", "logit", "log"]]
    """What turns a mean of `targets` into scores."""

    @property
    @abstractmethod
    def width(self) -> int:
        """How many scores a row has."""

    @property
    def classes(self) -> int:
        """How many classes the outcome has, if it has any."""
        return 0

    def fitted_to(self, y: Array, metric: str | None) -> "Task":
        """The task that suits these outcomes, as in their unit, and the metric to choose by."""
        return self

    @abstractmethod
    def null(self, y: Array, weights: Floats) -> Floats:
        """The scores of the best constant model, shaped `(width,)`."""

    @abstractmethod
    def losses(self, scores: Floats, y: Array) -> Floats:
        """Each row's loss, shaped `(..., rows)`."""

    @abstractmethod
    def expand(self, scores: Floats, y: Array, weights: Floats) -> Expansion:
        """The derivatives of the weighted sum of `losses`."""

    def tempered(self, losses: Floats, y: Array) -> Floats:
        """The losses of what `respond` gives, up to a constant, if it holds back from the scores.

        Their slope in `losses` is `exp(tempered - losses)`.
        """
        return losses

    def dispersion(self, mean_loss: float) -> float:
        """What to divide `losses` by to get a negative log likelihood."""
        return 1.0

    @abstractmethod
    def targets(self, y: Array) -> Floats:
        """The outcome as numbers to average, shaped `(width, rows)`."""

    @abstractmethod
    def strata(self, y: Array) -> Ints:
        """Codes that each fold should hold in like shares."""

    @abstractmethod
    def objective(self, y: Array) -> tuple[dict[str, Any], Array]:
        """LightGBM's parameters and labels for `losses`."""

    @abstractmethod
    def respond(self, scores: Floats) -> Floats:
        """Scores as predictions in the user's terms: probabilities, or values."""

    def merits(self, predicted: Floats) -> Floats:
        """Predictions as what a decision maximises."""
        return predicted

    @abstractmethod
    def columns(self, predicted: Floats) -> dict[str, Array]:
        """Predictions as the columns that users get."""

    @abstractmethod
    def spell(self, y: Array) -> Array:
        """The outcome as the user wrote it."""

    @abstractmethod
    def describe(self, y: Array) -> dict[str, Any]:
        """Facts about the outcome for the summary, with a `description` in words."""

    def cautions(self, y: Array) -> list[str]:
        """What this outcome has too little data for."""
        return []

    @abstractmethod
    def interpret(self, headline: float) -> str:
        """The headline metric's value, in words for someone who has not met it."""

    @abstractmethod
    def charts(self, predicted: Floats, y: Array, weights: Floats) -> list[Chart]:
        """Plots of held-out predictions against the outcome."""
