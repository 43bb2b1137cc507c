"""Outcomes that are a quantity."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from prognos.arrays import Array, Floats, Ints
from prognos.data.codes import suspect_codes
from prognos.tasks import metrics
from prognos.tasks.base import Expansion, Task
from prognos.tasks.endpoints import Endpoint
from prognos.tasks.metrics import Metric
from prognos.tasks.questions import Question
from prognos.tasks.sample_size import for_quantity

ROUNDING = 0.05
METRICS = {
    "r2": Metric("R²", "Share of the variation explained", metrics.r2, "skill", chance=0),
    "rmse": Metric("RMSE", "Root mean squared error, in the outcome's unit", metrics.rmse, "loss"),
    "mae": Metric("MAE", "Mean absolute error, in the outcome's unit", metrics.mae, "loss"),
}


@dataclass(frozen=True)
class Regression(Task):
    """Scores count `unit`s from `origin`, so that no learner's settings depend on the unit."""

    origin: float = 0.0
    unit: float = 1.0

    name: ClassVar[str] = "regression"
    loss_metric: ClassVar[str] = "rmse"
    link: ClassVar = "identity"
    risky: ClassVar = False
    conformal: ClassVar = "Interval"

    @property
    def metrics(self) -> Mapping[str, Metric]:
        return METRICS

    def fitted_to(self, y: Array, weights: Floats, metric: str | None) -> Task:
        if metric == "mae":
            middle = float(np.median(y))
            return MedianRegression(middle, float(np.abs(y - middle).mean()))
        return Regression(float(y.mean()), float(y.std()))

    def cautions(self, y: Array) -> list[str]:
        return [
            f"The outcome's value {code:g} lies far from all others. If it stands for a missing "
            f"value, say so with --missing={code:g}."
            for code in suspect_codes(y[:, None]).values()
        ]

    @property
    def width(self) -> int:
        return 1

    def targets(self, y: Array) -> Floats:
        scaled: Floats = ((y - self.origin) / self.unit).astype(np.float32)[None]
        return scaled

    def null(self, y: Array, weights: Floats) -> Floats:
        centre: Floats = np.average(self.targets(y).astype(float), axis=1, weights=weights)
        return centre

    def losses(self, scores: Floats, y: Array) -> Floats:
        return (scores - self.targets(y))[..., 0, :] ** 2 / 2

    def expand(self, scores: Floats, y: Array, weights: Floats) -> Expansion:
        gradient = weights * (scores - self.targets(y))
        return Expansion(gradient, np.broadcast_to(weights, scores.shape))

    def dispersion(self, mean_loss: float) -> float:
        return max(2 * mean_loss, 1e-8)

    def strata(self, y: Array) -> Ints:
        return np.searchsorted(np.quantile(y, [0.2, 0.4, 0.6, 0.8]), y)

    def objective(self, y: Array) -> tuple[dict[str, Any], Array]:
        return {"objective": "regression"}, self.targets(y)[0]

    def respond(self, scores: Floats) -> Floats:
        return self.origin + self.unit * scores.astype(float)

    def numbers(self, predicted: Floats) -> dict[str, Floats]:
        return {"prediction": predicted[0]}

    @property
    def labels_of_outputs(self) -> dict[str, str]:
        return {"prediction": ""}

    @property
    def recipe(self) -> str:
        return "The sum is the prediction."

    def intercepts(self, scores: Floats) -> dict[str, Floats]:
        return {"Intercept": self.respond(scores)[:, 0]}

    def linked(self, predicted: Floats) -> dict[str, Floats]:
        return self.outputs(predicted)

    def effects(self, changes: Floats) -> Floats:
        return self.unit * changes

    def questions(self, predicted: Floats, y: Array, weights: Floats) -> dict[str, Question]:
        return {"prediction": Question(predicted[0], y, weights)}

    def endpoints(self, y: Array, target: str) -> dict[str, Endpoint]:
        return {"": Endpoint(f"mean {target}", np.ones(1), y, np.ones(len(y)), risk=False)}

    def needed(self, parameters: int, scores: Floats, y: Array, weights: Floats) -> dict[str, int]:
        return for_quantity(parameters, float(metrics.r2(self.respond(scores), y, weights)))

    def translated(self, task: Task, y: Array) -> tuple[Task, Array]:
        return self, y

    def describe(self, y: Array) -> dict[str, Any]:
        centre, spread = float(y.mean()), float(y.std(ddof=1))
        words = f"a quantity with mean {centre:.4g} and standard deviation {spread:.3g}"
        return {"mean": centre, "sd": spread, "description": words}

    def interpret(self, headline: float) -> str:
        return (
            f"In new patients, the model is expected to explain {max(headline, 0):.0%} of the "
            "variation in the outcome."
        )


@dataclass(frozen=True)
class MedianRegression(Regression):
    """Absolute error calls for the median. The loss is rounded off near zero, to have a slope."""

    loss_metric: ClassVar[str] = "mae"

    def null(self, y: Array, weights: Floats) -> Floats:
        return np.quantile(
            self.targets(y).astype(float), 0.5, 1, weights=weights, method="inverted_cdf"
        )

    def losses(self, scores: Floats, y: Array) -> Floats:
        return np.hypot(scores - self.targets(y), ROUNDING)[..., 0, :] - ROUNDING

    def expand(self, scores: Floats, y: Array, weights: Floats) -> Expansion:
        """The curvature is that of a quadratic above the loss, so no step overshoots."""
        errors = scores - self.targets(y)
        curvature = weights / np.hypot(errors, ROUNDING)
        return Expansion(curvature * errors, curvature)

    def dispersion(self, mean_loss: float) -> float:
        return max(mean_loss, 1e-8)

    def objective(self, y: Array) -> tuple[dict[str, Any], Array]:
        return {"objective": "regression_l1"}, self.targets(y)[0]
