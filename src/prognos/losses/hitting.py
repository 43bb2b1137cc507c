"""DeepHit's loss (Lee, Zame, Yoon and van der Schaar 2018): of the first hit's cause and period.

Its scores are the log odds of each cause in each period, against outlasting them all.
"""

from functools import cached_property

import numpy as np
from scipy.special import softmax

from prognos.arrays import Array, Floats, Ints
from prognos.losses.base import Loss
from prognos.model.branching import Combine
from prognos.model.forms import Affine, Apply, Chain, Form, Hazards, Linear
from prognos.tasks import Survival, Task
from prognos.tasks.base import Expansion

SHARPNESS, LARGEST_ODDS = 0.3, 30.0


class Hitting(Loss, listed=False):
    """`ranking` weighs a penalty on each pair whose risks are in the wrong order."""

    task: Survival

    def __init__(self, task: Task, y: Array, weights: Floats, ranking: float = 0.0) -> None:
        super().__init__(task, y, weights)
        self.ranking = ranking

    @cached_property
    def null(self) -> Floats:
        """By a few steps of Turnbull's self-consistency."""
        seen, entered = self._cells
        chances = np.full(len(seen), 1 / len(seen))
        for _ in range(30):
            unseen = (1 - entered) / (chances @ entered)
            counts = chances * ((seen / (chances @ seen) + unseen) @ self.weights) + 0.1
            chances = counts / counts.sum()
        return np.log(chances[:-1] / chances[-1]).astype(np.float32)

    @cached_property
    def _cells(self) -> tuple[Floats, Floats]:
        """How much of each cell agrees with each row's end, and with its having entered."""
        task, count = self.task, len(self.y)

        def beyond(times: Floats) -> Floats:
            spent = task.spent(np.interp(times, task.knots, task.clock, left=0))
            left = 1 - spent / np.maximum(np.diff(task.edges), 1e-12)[:, None]
            return np.vstack([*[left] * len(task.causes), np.ones(count)])

        hit = np.arange(task.width + 1)[:, None] == self.y["cell"]
        return np.where(self.y["cause"] > 0, hit, beyond(self.y["time"])), beyond(self.y["entry"])

    @cached_property
    def _until(self) -> Floats:
        """From the cells' chances to each cause's incidence by the end of each period."""
        return np.kron(np.eye(len(self.task.causes)), np.tri(self.task.periods).T)

    @property
    def head(self) -> Form:
        width = self.task.width
        zeros, ones = np.zeros(width, np.float32), np.ones(width, np.float32)
        incidence = Combine(
            "/", Linear(self._until.astype(np.float32), zeros), Linear(np.outer(ones, ones), ones)
        )
        hazards = Hazards(np.diff(self.task.edges).astype(np.float32))
        return Chain((Affine(zeros, ones, LARGEST_ODDS), Apply("exp"), incidence, hazards))

    def total(self, scores: Floats) -> float:
        chances, (seen, entered) = _chances(scores), self._cells
        likelihoods = (chances * seen).sum(axis=0) / (chances * entered).sum(axis=0)
        pairs = self._pairs(chances, np.arange(len(self.y)))[1]
        return float(pairs.sum() - np.log(likelihoods) @ self.weights)

    def expand(self, scores: Floats) -> Expansion:
        chances = _chances(scores)[..., :-1, :]
        return Expansion(
            self.gradient(scores, np.arange(len(self.y))), self.weights * chances * (1 - chances)
        )

    def gradient(self, scores: Floats, rows: Ints) -> Floats:
        chances = _chances(scores)
        seen, entered = (
            own[:, rows] / ((chances * own[:, rows]).sum(axis=-2, keepdims=True) + 1e-30)
            for own in self._cells
        )
        slopes = self.weights[rows] * (entered - seen)
        if self.ranking:
            until, pairs = self._pairs(chances, rows)
            hits = np.flatnonzero(self.y["cause"][rows] > 0)
            slopes[..., :-1, :] += until @ pairs / SHARPNESS
            slopes[..., :-1, hits] -= until * pairs.sum(axis=-1)[..., None, :] / SHARPNESS
        return (chances * (slopes - (chances * slopes).sum(axis=-2, keepdims=True)))[..., :-1, :]

    def _pairs(self, chances: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """For each event, the cells up to it; and its penalty against each row still at risk."""
        y, weights = self.y[rows], self.weights[rows]
        hits = np.flatnonzero(y["cause"] > 0)
        until, when = self._until[:, y["cell"][hits]], y["time"][hits, None]
        risks = until.T @ chances[..., :-1, :]
        lead = risks[..., np.arange(len(hits)), hits, None] - risks
        counted = (y["entry"] < when) * (when < y["time"]) * np.outer(weights[hits], weights)
        return until, self.ranking / len(rows) * counted * np.exp(-lead / SHARPNESS)


def _chances(scores: Floats) -> Floats:
    return softmax(np.concatenate([scores, np.zeros_like(scores[..., :1, :])], axis=-2), axis=-2)
