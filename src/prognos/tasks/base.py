"""What the engine needs to know about a kind of outcome.

Learners produce *scores* on the task's link scale, shaped `(..., width, rows)`. Any leading axes
are points on a path, so that one call serves a whole path.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from prognos.arrays import Array, Floats, Ints
from prognos.errors import InputError
from prognos.tasks.charts import Chart
from prognos.tasks.endpoints import Endpoint
from prognos.tasks.links import logit, sigmoid
from prognos.tasks.metrics import Metric
from prognos.tasks.questions import Question


@dataclass(frozen=True)
class Expansion:
    """The weighted loss around some scores, to second order."""

    gradient: Floats
    curvature: Floats
    """The Hessian's diagonal."""

    def times(self, direction: Floats) -> Floats:
        """The Hessian's product with a change of scores."""
        return self.curvature * direction


@dataclass(frozen=True)
class Facet:
    """One column of an outcome, as the guards look at it."""

    values: Array
    classes: int = 0
    """How many there are, or 0 for a quantity."""
    part: Literal["outcome", "span", "start"] = "outcome"
    """A span is a length of follow-up, and a start is the moment from which it counts."""


def as_one(facets: Sequence[Facet]) -> Array:
    """A number for each row, equal where the outcomes are, and in their order."""
    if len(facets) == 1:
        return facets[0].values
    ranks = [np.unique(facet.values, return_inverse=True)[1] for facet in facets]
    return np.asarray(np.ravel_multi_index(ranks, [each.max() + 1 for each in ranks]))


class Task(ABC):
    """A kind of outcome. It holds no patient's data, so the model file stores it whole."""

    name: ClassVar[str]
    loss_metric: ClassVar[str]
    """The metric that stands for `losses`, and is the one to choose by unless the user says."""
    link: ClassVar[Literal["identity", "logit", "log"]]
    """What turns a mean of `targets` into scores, where anything does."""
    loss: ClassVar[str] = "Direct"
    """What steps and learners minimise, unless the portfolio names another of `LOSSES`."""
    risky: ClassVar[bool] = True
    """Whether its outputs are risks, and not values."""
    conformal: ClassVar[str]
    """Which of `UNCERTAINTIES` covers its outcome."""

    @property
    @abstractmethod
    def metrics(self) -> Mapping[str, Metric]:
        """The first is the headline figure."""

    @property
    @abstractmethod
    def width(self) -> int:
        """How many scores a row has."""

    @property
    def shape(self) -> dict[str, int]:
        """What the portfolio's conditions ask of an outcome."""
        return {"scores": self.width, "causes": 0, "classes": self.risky}

    @property
    def patches(self) -> Floats:
        """Parts of the scores that a blend may weigh differently. Each column sums to one."""
        return np.ones((1, self.width))

    def fitted_to(self, y: Array, weights: Floats, metric: str | None) -> Task:
        """The task that suits these outcomes, as in their unit, and the metric to choose by."""
        return self

    def prepared(self, y: Array, weights: Floats) -> Array:
        """The outcomes, with whatever the losses and the metrics need for each row."""
        return y

    def apart(self, y: Array, weights: Floats) -> Array:
        """Some prepared rows as a cohort of their own, perhaps followed differently."""
        return y

    def at(self, horizons: Sequence[float]) -> Task:
        """The task that predicts for these times."""
        raise InputError(f"--horizons is for the time to an event, not for a {self.name} outcome.")

    def at_prevalence(
        self, prevalence: float | None, y: Array, weights: Floats
    ) -> tuple[Task, Floats | None]:
        """The task for a population with this much of the outcome, and what rows stand for."""
        if prevalence:
            raise InputError(f"--prevalence is for two classes, not for a {self.name} outcome.")
        return self, None

    def facets(self, y: Array) -> list[Facet]:
        return [Facet(y)]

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

    def objective(self, y: Array) -> tuple[dict[str, Any], Array] | None:
        """LightGBM's parameters and labels for `losses`, if it knows them."""
        return None

    @abstractmethod
    def respond(self, scores: Floats) -> Floats:
        """Scores as predictions in the user's terms: probabilities, or values."""

    def merits(self, predicted: Floats) -> Floats:
        """Predictions as what a decision maximises."""
        return predicted

    @abstractmethod
    def numbers(self, predicted: Floats) -> dict[str, Floats]:
        """The numeric columns that users get, each a row of `predicted`."""

    def columns(self, predicted: Floats) -> dict[str, Array]:
        """All the columns that users get."""
        return dict(self.numbers(predicted))

    @property
    @abstractmethod
    def labels_of_outputs(self) -> dict[str, str]:
        """What each *output* is of, in words. Outputs are the numbers to explain and to plot."""

    def outputs(self, predicted: Floats) -> dict[str, Floats]:
        numbers = self.numbers(predicted)
        return {name: numbers[name] for name in self.labels_of_outputs}

    @property
    def leading(self) -> list[str]:
        """The outputs to show, where not all can be."""
        return list(self.labels_of_outputs)

    @abstractmethod
    def linked(self, predicted: Floats) -> dict[str, Floats]:
        """The outputs on the scale where effects add up."""

    @property
    @abstractmethod
    def recipe(self) -> str:
        """How a sum of `intercepts` and `effects` becomes a prediction, in words."""

    @abstractmethod
    def intercepts(self, scores: Floats) -> dict[str, Floats]:
        """What a printed model starts from, given the scores of one to whom nothing adds."""

    def predicting_as(self, earlier: Task) -> Task:
        """This task, but with the earlier one's correction for the population."""
        return self

    def constant(self, y: Array, weights: Floats) -> Floats:
        """The scores for which `respond` gives these rows' own mean."""
        return self.null(y, weights)

    def stretched(self, risks: Floats) -> Floats:
        """Risks on a scale without ends, where their errors are alike at all levels."""
        return logit(risks)

    def squeezed(self, values: Floats) -> Floats:
        return sigmoid(values)

    def effects(self, changes: Floats) -> Floats:
        """Changes of scores, alike at all times, as changes of each `leading` output's link."""
        return changes

    @abstractmethod
    def questions(self, predicted: Floats, y: Array, weights: Floats) -> dict[str, Question]:
        """Each output beside what happened."""

    def endpoints(self, y: Array, target: str) -> dict[str, Endpoint]:
        """What arms can be compared by. The main one comes first, and has an empty key."""
        raise InputError(
            "--treatment needs an outcome that is a quantity, two classes or the time to an "
            f"event, but {target!r} has several classes. Merge them into two, or add --task "
            "regression."
        )

    def arms(self, y: Array) -> tuple[Ints, list[str]]:
        """A code for each row and the codes' names, if the outcome sorts patients into groups."""
        return np.zeros(len(y), int), ["All"]

    @abstractmethod
    def needed(self, parameters: int, scores: Floats, y: Array, weights: Floats) -> dict[str, int]:
        """How many patients each of Riley's criteria asks for, given these held-out scores."""

    def gain(self, scores: Floats, y: Array, weights: Floats) -> tuple[float, float]:
        """The mean loss of the constant model, and how much less that of these scores is."""
        null = np.repeat(self.null(y, weights)[:, None], len(y), axis=1)
        before, after = (
            float(np.average(self.losses(s, y), weights=weights)) for s in (null, scores)
        )
        return before, before - after

    @abstractmethod
    def translated(self, task: Task, y: Array) -> tuple[Task, Array]:
        """Another cohort's outcomes, which were read as `task`, in this task's terms."""

    def observed(self, y: Array) -> dict[str, Array]:
        """The outcome as columns, in the user's spelling."""
        return {"observed": y}

    @abstractmethod
    def describe(self, y: Array) -> dict[str, Any]:
        """Facts about the outcome for the summary, with a `description` in words."""

    def cautions(self, y: Array) -> list[str]:
        """What this outcome has too little data for."""
        return []

    @abstractmethod
    def interpret(self, headline: float) -> str:
        """The headline metric's value, in words for someone who has not met it."""

    def charts(self, predicted: Floats, y: Array, weights: Floats) -> list[Chart]:
        """Plots that only this task has. Those that `questions` can give are drawn for all."""
        return []
