"""Measures of performance.

Each takes predictions `(columns, rows)`, the outcome and weights `(..., rows)`, and gives a value
for each set of weights, so that one sort serves many resamples. A value is NaN where undefined.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from prognos.arrays import Array, Floats, Mask


@dataclass(frozen=True)
class Metric:
    label: str
    meaning: str
    measure: Callable[[Floats, Array, Floats], Floats]
    bounds: Literal["share", "loss", "skill", "ratio", "slope"]
    """A share lies in [0, 1], a loss in [0, ∞) and a skill in (-∞, 1]. The others are best at 1."""
    ranks: bool = False
    """Whether only the differences between patients matter, and not the level."""
    decides: bool = False
    """Whether it judges the class that is picked, and not the probabilities."""
    by_class: bool = False
    """Whether a rare class counts as much as a common one, and so limits the precision."""
    chance: float | None = None
    """For a headline metric, the value that predictions with no skill get."""
    part: tuple[int, ...] = ()
    """Which of its values this is, where `measure` gives a family of metrics at once."""
    within: str = ""
    """The cause or the horizon that it is for, if it is not for the whole model."""

    def __call__(self, predicted: Floats, y: Array, weights: Floats) -> Floats:
        return np.asarray(self.measure(predicted, y, weights)[self.part])

    @property
    def in_words(self) -> str:
        """The label as it reads within a sentence."""
        proper = self.label.split()[0] in ("Brier", "Harrell's") or not self.label[1].islower()
        return self.label if proper else self.label[0].lower() + self.label[1:]

    @property
    def sign(self) -> int:
        """1 where higher is better, -1 where lower is, and 0 where neither is."""
        return {"loss": -1, "ratio": 0, "slope": 0}.get(self.bounds, 1)


def ratio(above: Floats, below: Floats) -> Floats:
    quotient: Floats = above / np.where(below > 0, below, np.nan)
    return quotient


def mean(values: Array, weights: Floats) -> Floats:
    return ratio(weights @ values, weights.sum(axis=-1))


def mean_where_defined(values: list[Floats]) -> Floats:
    return ratio(np.nansum(values, axis=0), np.isfinite(values).sum(axis=0))


def tallies(score: Floats, case: Mask, weights: Floats) -> tuple[Floats, Floats]:
    """The weight of cases and of controls at each distinct score, lowest first."""
    order = np.argsort(score)
    starts = np.flatnonzero(np.diff(score[order], prepend=-np.inf))
    ordered = weights.take(order, axis=-1)
    cases = ordered * case[order]
    controls = ordered - cases
    if len(starts) == len(score):
        return cases, controls
    return np.add.reduceat(cases, starts, axis=-1), np.add.reduceat(controls, starts, axis=-1)


def concordance(score: Floats, case: Mask, weights: Floats) -> Floats:
    """The chance that a case outranks a control, with ties counting half."""
    from prognos.tasks.ranks import outranking  # Loading a model does not wait for Numba.

    order = np.argsort(score)
    ordered, last = score[order], np.ones(len(score), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=last[:-1])
    rows = np.require(weights.reshape(math.prod(weights.shape[:-1]), len(score)), float, ["C", "W"])
    return outranking(order, last, case[order], rows).reshape(weights.shape[:-1])


def auc(p: Floats, y: Array, weights: Floats) -> Floats:
    """With over two classes, the mean of each class against the rest."""
    if len(p) == 2:
        return concordance(p[1], y == 1, weights)
    return mean_where_defined([concordance(p[k], y == k, weights) for k in range(len(p))])


def log_loss(p: Floats, y: Array, weights: Floats) -> Floats:
    return mean(-np.log(np.maximum(p[y, np.arange(len(y))], 1e-15)), weights)


def brier(p: Floats, y: Array, weights: Floats) -> Floats:
    """Summed over the classes, and halved for two so that it is the usual binary score."""
    squares = ((p - (y == np.arange(len(p))[:, None])) ** 2).sum(axis=0)
    return mean(squares / 2 if len(p) == 2 else squares, weights)


def accuracy(p: Floats, y: Array, weights: Floats) -> Floats:
    return mean(p.argmax(axis=0) == y, weights)


def balanced_accuracy(p: Floats, y: Array, weights: Floats) -> Floats:
    right = p.argmax(axis=0) == y
    return mean_where_defined([mean(right, weights * (y == k)) for k in range(len(p))])


def rmse(predicted: Floats, y: Array, weights: Floats) -> Floats:
    return np.sqrt(mean((predicted[0] - y) ** 2, weights))


def mae(predicted: Floats, y: Array, weights: Floats) -> Floats:
    return mean(np.abs(predicted[0] - y), weights)


def r2(predicted: Floats, y: Array, weights: Floats) -> Floats:
    """Variation is taken about the mean of all the resamples together.

    A small resample's own mean fits it too well, which would make every model look worse.
    """
    centre = mean(y, weights.reshape(-1, len(y)).sum(axis=0))
    return 1 - ratio(weights @ (predicted[0] - y) ** 2, weights @ (y - centre) ** 2)
