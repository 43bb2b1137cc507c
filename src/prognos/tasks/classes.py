"""Outcomes that are one of two, or of several, classes."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from prognos.arrays import Array, Floats, Ints
from prognos.tasks import metrics
from prognos.tasks.base import Expansion, Facet, Task
from prognos.tasks.charts import Chart, reliability, roc
from prognos.tasks.labels import Label
from prognos.tasks.metrics import Metric

FEW = 5
METRICS = {
    "auc": Metric(
        "AUC",
        "Ranking: 0.5 is chance and 1 is perfect",
        metrics.auc,
        "share",
        ranks=True,
        by_class=True,
        chance=0.5,
    ),
    "log_loss": Metric("Log loss", "Error of the probabilities", metrics.log_loss, "loss"),
    "brier": Metric("Brier score", "Squared error of the probabilities", metrics.brier, "loss"),
    "accuracy": Metric(
        "Accuracy",
        "How often the predicted class is right",
        metrics.accuracy,
        "share",
        decides=True,
    ),
    "balanced_accuracy": Metric(
        "Balanced accuracy",
        "The same, with each class counting equally",
        metrics.balanced_accuracy,
        "share",
        decides=True,
        by_class=True,
    ),
}


@dataclass(frozen=True)
class Classes(Task):
    """The outcome is a position in `labels`; predictions are each label's probability."""

    labels: tuple[Label, ...]
    floors: tuple[float, ...] = ()
    """What is added to each class's probability before they are scaled to sum to one."""
    balanced: bool = False
    """Whether to pick the class whose probability most exceeds its share, and not the likeliest."""

    loss_metric: ClassVar = "log_loss"

    @property
    def metrics(self) -> Mapping[str, Metric]:
        return METRICS

    @property
    def classes(self) -> int:
        return len(self.labels)

    def fitted_to(self, y: Array, weights: Floats, metric: str | None) -> Task:
        """No risk is more certain than the cohort's size allows, as in Laplace's rule.

        One row's worth of belief goes to the classes' shares. That also keeps a few mislabelled
        samples from making the model timid about all the others.
        """
        shares = np.bincount(y, minlength=self.classes) / len(y)
        return replace(
            self, floors=tuple((shares / len(y)).tolist()), balanced=metric == "balanced_accuracy"
        )

    @abstractmethod
    def probabilities(self, scores: Floats) -> Floats: ...

    def respond(self, scores: Floats) -> Floats:
        floors = np.array(self.floors or [0.0])
        return (self.probabilities(scores) + floors[:, None]) / (1 + floors.sum())

    def merits(self, predicted: Floats) -> Floats:
        return predicted / np.array(self.floors)[:, None] if self.balanced else predicted

    def tempered(self, losses: Floats, y: Array) -> Floats:
        if not self.floors:
            return losses
        return -np.log(np.exp(-losses) + np.array(self.floors, losses.dtype)[y])

    @property
    def scored(self) -> range:
        """The classes that have a score of their own: the last `width`."""
        return range(len(self.labels) - self.width, len(self.labels))

    def log_shares(self, y: Array, weights: Floats) -> Floats:
        # A class that a fold lacks gets a little weight, so that its score stays finite.
        totals = np.maximum(np.bincount(y, weights, len(self.labels)), 0.1 * weights.min())
        shares: Floats = np.log(totals / totals.sum())
        return shares

    def targets(self, y: Array) -> Floats:
        members: Floats = (y == np.array(self.scored)[:, None]).astype(np.float32)
        return members

    def strata(self, y: Array) -> Ints:
        return y

    def facets(self, y: Array) -> list[Facet]:
        return [Facet(y, self.classes)]

    def observed(self, y: Array) -> dict[str, Array]:
        return {"observed": self.spell(y)}

    def columns(self, predicted: Floats) -> dict[str, Array]:
        risks = {f"p_{label}": p for label, p in zip(self.labels, predicted, strict=True)}
        return {"prediction": self.spell(self.merits(predicted).argmax(axis=0)), **risks}

    def spell(self, y: Array) -> Array:
        labels: Array = np.array(self.labels)[y]
        return labels

    def counts(self, y: Array) -> dict[str, int]:
        totals = np.bincount(y, minlength=len(self.labels)).tolist()
        return dict(zip(map(str, self.labels), totals, strict=True))

    def cautions(self, y: Array) -> list[str]:
        return [
            f"The class {label!r} has fewer than {FEW} rows: too few to learn it, or to "
            "estimate how well it is recognised."
            for label, count in self.counts(y).items()
            if count < FEW
        ]

    def charts(self, predicted: Floats, y: Array, weights: Floats) -> list[Chart]:
        counts = np.bincount(y, minlength=len(self.labels))
        present = [k for k in self.scored if 0 < counts[k] < len(y)]
        commonest = sorted(present, key=lambda k: -counts[k])[:8]
        shown = [(str(self.labels[k]), predicted[k], y == k, weights) for k in sorted(commonest)]
        return [
            Chart(
                "Discrimination (ROC)",
                "The nearer to the top left, the better. The diagonal is chance.",
                "False-positive rate (1 - specificity)",
                "True-positive rate (sensitivity)",
                [roc(*each) for each in shown],
            ),
            Chart(
                "Calibration",
                "Patients are grouped by predicted probability. On the diagonal, the "
                "probabilities can be taken at face value. Bars are 95% intervals.",
                "Predicted probability",
                "Observed share",
                [reliability(*each) for each in shown],
            ),
        ]


def sigmoid(scores: Floats) -> Floats:
    p: Floats = 1 / (1 + np.exp(-np.maximum(scores, -80)))
    return p


@dataclass(frozen=True)
class Binary(Classes):
    """The one score is the log odds of the second label, which is the positive class."""

    name: ClassVar = "binary"
    link: ClassVar = "logit"

    @property
    def width(self) -> int:
        return 1

    def null(self, y: Array, weights: Floats) -> Floats:
        return np.diff(self.log_shares(y, weights))

    def losses(self, scores: Floats, y: Array) -> Floats:
        against = scores[..., 0, :] * (1 - 2 * y).astype(scores.dtype)
        losses: Floats = np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))
        return losses

    def expand(self, scores: Floats, y: Array, weights: Floats) -> Expansion:
        p = sigmoid(scores)
        return Expansion(weights * (p - y.astype(p.dtype)), weights * p * (1 - p))

    def objective(self, y: Array) -> tuple[dict[str, Any], Array]:
        return {"objective": "binary"}, y

    def probabilities(self, scores: Floats) -> Floats:
        return sigmoid(np.concatenate([-scores, scores]))

    def describe(self, y: Array) -> dict[str, Any]:
        negative, positive = map(str, self.labels)
        return {
            "classes": self.counts(y),
            "positive": positive,
            "description": f"{positive!r} (the positive class, {y.mean():.1%} of rows) "
            f"against {negative!r}",
        }

    def interpret(self, headline: float) -> str:
        return (
            f"Given one new patient of each class, the model is expected to rank them the right "
            f"way round {headline:.0%} of the time; chance is 50%."
        )


@dataclass(frozen=True)
class SoftmaxExpansion(Expansion):
    """Raising one class's score lowers the others' probabilities: the Hessian is not diagonal."""

    p: Floats
    weighted: Floats

    def times(self, direction: Floats) -> Floats:
        common: Floats = (self.p * direction).sum(axis=-2, keepdims=True)
        return self.weighted * (direction - common)


@dataclass(frozen=True)
class Multiclass(Classes):
    """Scores are log probabilities, up to a constant."""

    name: ClassVar = "multiclass"
    link: ClassVar = "log"

    @property
    def width(self) -> int:
        return len(self.labels)

    def null(self, y: Array, weights: Floats) -> Floats:
        return self.log_shares(y, weights)

    def losses(self, scores: Floats, y: Array) -> Floats:
        shifted = scores - scores.max(axis=-2, keepdims=True)
        losses: Floats = np.log(np.exp(shifted).sum(axis=-2)) - shifted[..., y, np.arange(len(y))]
        return losses

    def expand(self, scores: Floats, y: Array, weights: Floats) -> Expansion:
        p = self.probabilities(scores)
        weighted = weights * p
        return SoftmaxExpansion(
            weighted - weights * self.targets(y), weighted * (1 - p), p, weighted
        )

    def objective(self, y: Array) -> tuple[dict[str, Any], Array]:
        return {"objective": "multiclass", "num_class": self.width}, y

    def probabilities(self, scores: Floats) -> Floats:
        odds = np.exp(np.maximum(scores - scores.max(axis=-2, keepdims=True), -40))
        p: Floats = odds / odds.sum(axis=-2, keepdims=True)
        return p

    def describe(self, y: Array) -> dict[str, Any]:
        return {"classes": self.counts(y), "description": f"one of {self.width} classes"}

    def interpret(self, headline: float) -> str:
        return (
            "Given one new patient in a class and one outside it, the model is expected to tell "
            f"which is which {headline:.0%} of the time, on average over classes; chance is 50%."
        )
