"""How far each prediction can be trusted. Each kind adds columns to the predictions.

Forms here read the predictors and then the model's scores. What depends on the coverage is stored
for each of `COVERAGES`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import dataclass_transform

import numpy as np

from prognos.arrays import Array, Floats, Mask
from prognos.blocks.genome import beside
from prognos.model.forms import Form
from prognos.tasks import Survival, Task
from prognos.tasks.classes import Classes
from prognos.tasks.metrics import mean

COVERAGES = np.arange(50, 100) / 100
UNCERTAINTIES: dict[str, type[Uncertainty]] = {}


def level_of(coverage: float) -> int:
    return int(np.searchsorted(COVERAGES, coverage - 1e-9))


@dataclass(frozen=True)
class Predicted:
    task: Task
    x: Floats
    scores: Floats
    values: Floats
    coverage: float

    @property
    def level(self) -> int:
        return level_of(self.coverage)

    def read_by(self, form: Form) -> Floats:
        return form(beside(self.x, self.scores.T))[:, 0]


@dataclass_transform(frozen_default=True, eq_default=False)
class Uncertainty(ABC):
    def __init_subclass__(cls) -> None:
        UNCERTAINTIES[cls.__name__] = dataclass(frozen=True, eq=False)(cls)

    @abstractmethod
    def columns(self, predicted: Predicted) -> dict[str, Array]: ...

    def checked(self, predicted: Predicted, y: Array, weights: Floats) -> dict[str, float | str]:
        """The share of these outcomes that is `covered`, and how tightly."""
        return {}

    def with_forms(self, changed: Callable[[Form], Form]) -> Uncertainty:
        own = vars(self).items()
        return type(self)(**{k: changed(v) if isinstance(v, Form) else v for k, v in own})


class Interval(Uncertainty):
    """It reaches a margin times `below` down, and times `above` up, but not past `limits`."""

    score: str
    below: Form
    above: Form
    least: float
    margins: Floats
    limits: Floats

    def columns(self, predicted: Predicted) -> dict[str, Array]:
        below, above = (
            self.margins[predicted.level] * np.maximum(predicted.read_by(form), self.least)
            for form in (self.below, self.above)
        )
        centre = predicted.values[0]
        low, high = np.clip([centre - below, centre + above], *self.limits)
        return {"low": np.minimum(low, centre), "high": np.maximum(high, centre)}

    def checked(self, predicted: Predicted, y: Array, weights: Floats) -> dict[str, float | str]:
        low, high = self.columns(predicted).values()
        covered, width = (
            float(mean(each, weights)) for each in ((low <= y) & (y <= high), high - low)
        )
        return {"covered": covered, "width": width, "score": self.score}


class Sets(Uncertainty):
    """The predicted class, and each whose probability reaches its own threshold."""

    thresholds: Floats

    def members(self, predicted: Predicted) -> Mask:
        p = predicted.values
        picked = np.arange(len(p))[:, None] == predicted.task.merits(p).argmax(axis=0)
        return np.asarray(picked | (p >= self.thresholds[predicted.level][:, None]))

    def columns(self, predicted: Predicted) -> dict[str, Array]:
        assert isinstance(predicted.task, Classes)
        sets = np.full(len(predicted.x), "", object)
        for label, inside in zip(predicted.task.labels, self.members(predicted), strict=True):
            sets[inside] += np.where(sets[inside] == "", "", "|").astype(object) + str(label)
        return {"set": sets}

    def checked(self, predicted: Predicted, y: Array, weights: Floats) -> dict[str, float | str]:
        members = self.members(predicted)
        sizes = members.sum(axis=0)
        found = {"covered": members[y, np.arange(len(y))], "size": sizes, "single": sizes == 1}
        return {name: float(mean(values, weights)) for name, values in found.items()}


class Onset(Uncertainty):
    """When the hazard from all causes adds up to a margin, or else the time `last`."""

    hazards: Floats
    last: float

    def columns(self, predicted: Predicted) -> dict[str, Array]:
        task = predicted.task
        assert isinstance(task, Survival)
        rates, lengths = task.rates(predicted.scores).sum(axis=0), np.diff(task.edges)[:, None]
        before = np.cumsum(rates * lengths, axis=0) - rates * lengths
        clock = np.clip((self.hazards[predicted.level] - before) / rates, 0, lengths).sum(axis=0)
        # The last knot that comes no later, since the clock stands still between events.
        passed = np.searchsorted(task.clock, clock + 1e-12, "right") - 1
        return {"free_until": np.minimum(np.array(task.knots)[passed.clip(0)], self.last)}

    def checked(self, predicted: Predicted, y: Array, weights: Floats) -> dict[str, float | str]:
        assert isinstance(predicted.task, Survival)
        until = np.minimum(self.columns(predicted)["free_until"], predicted.task.horizons[-1])
        return {
            "covered": float(
                mean((y["cause"] == 0) | (y["time"] >= until), weights * y["known"][:, -1])
            )
        }


class Instability(Uncertainty):
    """How much a stretched risk would vary between cohorts: `spread` times its class's factor."""

    spread: Form
    factors: Floats

    def columns(self, predicted: Predicted) -> dict[str, Array]:
        task = predicted.task
        risks = task.outputs(predicted.values)
        reach = NormalDist().inv_cdf((1 + predicted.coverage) / 2) * predicted.read_by(self.spread)
        found = {}
        for name, low, high, factor in self.bounded(task, list(risks)):
            centre = task.stretched(risks[name])
            found[low] = np.minimum(task.squeezed(centre - factor * reach), risks[name])
            found[high] = np.maximum(task.squeezed(centre + factor * reach), risks[name])
        return found

    def bounded(self, task: Task, outputs: list[str]) -> list[tuple[str, str, str, float]]:
        """Each output, the names of its bounds, and its factor."""
        factors = self.factors.repeat(len(outputs) // len(self.factors)).tolist()
        return [(o, *self.names(task, o), f) for o, f in zip(outputs, factors, strict=True)]

    @staticmethod
    def names(task: Task, output: str) -> tuple[str, str]:
        """As in `low_60` for `risk_60`. The one risk of two classes has plain `low` and `high`."""
        own = "" if task.width == 1 and isinstance(task, Classes) else output[output.index("_") :]
        return f"low{own}", f"high{own}"


class EffectBounds(Uncertainty):
    """Normal intervals about each effect, whose standard errors `spread` gives."""

    spread: Form
    limits: Floats

    def columns(self, predicted: Predicted) -> dict[str, Array]:
        errors = self.spread(beside(predicted.x, predicted.scores.T)).T
        reach, found = (
            NormalDist().inv_cdf((1 + predicted.coverage) / 2) * errors,
            dict[str, Array](),
        )
        each = zip(
            predicted.task.outputs(predicted.values).items(), reach, self.limits, strict=True
        )
        for (name, effect), own, limit in each:
            bounds = np.clip([effect - own, effect + own], -limit, limit)
            found |= dict(zip(self.names(name), bounds, strict=True))
        return found

    @staticmethod
    def names(output: str) -> tuple[str, str]:
        return output.replace("effect", "low", 1), output.replace("effect", "high", 1)


class Overlap(Uncertainty):
    """Whether each arm had patients like this one: whether its chance reaches the `least`."""

    chances: Form
    least: Floats

    def columns(self, predicted: Predicted) -> dict[str, Array]:
        chances = self.chances(beside(predicted.x, predicted.scores.T))
        return {"in_overlap": np.asarray((chances >= self.least).all(axis=1))}
