"""Outcomes that are one of two, or of several, classes."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from prognos.arrays import Array, Floats, Ints
from prognos.tasks import metrics
from prognos.tasks.base import Expansion, Facet, Task
from prognos.tasks.endpoints import Endpoint
from prognos.tasks.labels import Label, matched, welcome
from prognos.tasks.links import sigmoid
from prognos.tasks.metrics import Metric
from prognos.tasks.questions import Question
from prognos.tasks.sample_size import for_risks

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
    factors: tuple[float, ...] = ()
    """How much commoner each class is in the population than in the sample."""
    column: str = ""
    """The outcome's name, without which a label such as 1 says little."""

    loss_metric: ClassVar = "log_loss"
    conformal: ClassVar = "Sets"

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
        if not self.factors:
            return (self.probabilities(scores) + floors[:, None]) / (1 + floors.sum())
        odds = (self.probabilities(scores) + floors[:, None]) * np.array(self.factors)[:, None]
        return np.asarray(odds / odds.sum(axis=0))

    def merits(self, predicted: Floats) -> Floats:
        shares = np.multiply(self.floors, self.factors or 1)
        return predicted / shares[:, None] if self.balanced else predicted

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

    def numbers(self, predicted: Floats) -> dict[str, Floats]:
        return {f"p_{label}": p for label, p in zip(self.labels, predicted, strict=True)}

    def columns(self, predicted: Floats) -> dict[str, Array]:
        picked = self.spell(self.merits(predicted).argmax(axis=0))
        return {"prediction": picked, **self.numbers(predicted)}

    @property
    def labels_of_outputs(self) -> dict[str, str]:
        return {f"p_{self.labels[k]}": self._named(k) for k in self.scored}

    def _named(self, k: int) -> str:
        return f"{self.column} = {self.labels[k]}" if self.column else repr(str(self.labels[k]))

    def questions(self, predicted: Floats, y: Array, weights: Floats) -> dict[str, Question]:
        return {
            name: Question(predicted[k], 1.0 * (y == k), weights, label)
            for k, (name, label) in zip(self.scored, self.labels_of_outputs.items(), strict=True)
        }

    def arms(self, y: Array) -> tuple[Ints, list[str]]:
        return y, list(map(self._named, range(self.classes)))

    def needed(self, parameters: int, scores: Floats, y: Array, weights: Floats) -> dict[str, int]:
        entropy, gain = self.gain(scores, y, weights)
        shares = np.bincount(y, weights) / weights.sum()
        r2, most = -np.expm1([-2 * max(gain, 0), -2 * entropy])
        return for_risks(parameters * (self.classes - 1), r2, most, (shares * (1 - shares)).max())

    def translated(self, task: Task, y: Array) -> tuple[Task, Array]:
        assert isinstance(task, Classes)
        return self, matched(task.labels, self.labels, "class")[y]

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
        losses: Floats = np.maximum(against, 0) + np.log(1 + np.exp(-np.abs(against)))
        return losses

    def expand(self, scores: Floats, y: Array, weights: Floats) -> Expansion:
        p = sigmoid(scores)
        return Expansion(weights * (p - y.astype(p.dtype)), weights * p * (1 - p))

    def objective(self, y: Array) -> tuple[dict[str, Any], Array]:
        return {"objective": "binary"}, y

    def probabilities(self, scores: Floats) -> Floats:
        return sigmoid(np.concatenate([-scores, scores]))

    @property
    def recipe(self) -> str:
        return "The risk is then 1 / (1 + exp(-sum))."

    def endpoints(self, y: Array, target: str) -> dict[str, Endpoint]:
        harmful = not welcome(self.column, self.labels[1])
        label = f"the {'risk' if harmful else 'chance'} of {self._named(1)}"
        return {"": Endpoint(label, np.eye(2)[1], 1.0 * y, np.ones(len(y)), True, harmful=harmful)}

    def predicting_as(self, earlier: Task) -> Task:
        assert isinstance(earlier, Binary)
        return replace(self, factors=earlier.factors)

    def constant(self, y: Array, weights: Floats) -> Floats:
        return self.null(y, weights) - np.diff(np.log(self.factors or (1, 1)))

    def intercepts(self, scores: Floats) -> dict[str, Floats]:
        return {"Intercept": scores[:, 0] + np.diff(np.log(self.factors or (1, 1)))}

    def linked(self, predicted: Floats) -> dict[str, Floats]:
        return self.outputs(np.log(predicted / predicted[0]))

    def at_prevalence(
        self, prevalence: float | None, y: Array, weights: Floats
    ) -> tuple[Task, Floats | None]:
        if not prevalence:
            return replace(self, factors=()), None
        sampled = float(np.average(y, weights=weights))
        factors = (1 - prevalence) / (1 - sampled), prevalence / sampled
        return replace(self, factors=factors), np.array(factors)[y]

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

    @property
    def recipe(self) -> str:
        return (
            "Each class's probability is then its exp(sum), over the total of those for all "
            "classes."
        )

    def intercepts(self, scores: Floats) -> dict[str, Floats]:
        return {"Intercept": scores[:, 0]}

    def linked(self, predicted: Floats) -> dict[str, Floats]:
        return self.outputs(np.log(predicted) - np.log(predicted).mean(axis=0))

    def describe(self, y: Array) -> dict[str, Any]:
        return {"classes": self.counts(y), "description": f"one of {self.width} classes"}

    def interpret(self, headline: float) -> str:
        return (
            "Given one new patient in a class and one outside it, the model is expected to tell "
            f"which is which {headline:.0%} of the time, on average over classes; chance is 50%."
        )
