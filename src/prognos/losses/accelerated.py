"""The log-logistic model, in which predictors speed time up or slow it down."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from prognos.arrays import Floats
from prognos.losses.base import Timed
from prognos.model.forms import Apply, Chain, Form, Linear
from prognos.tasks.base import Expansion

STEPS = 8


@dataclass(frozen=True)
class ProfileExpansion(Expansion):
    """The power follows the scores, which takes a term of rank one off the Hessian."""

    coupling: Floats

    def times(self, direction: Floats) -> Floats:
        along = (self.coupling * direction).sum(axis=-1, keepdims=True)
        return self.curvature * direction - self.coupling * along


class Accelerated(Timed):
    """The odds of the event by `t` are `exp(score) * t ** power`, for each cause by itself.

    The power is the likeliest for the scores given, so learners need not know of it.
    """

    def log_time(self, times: Floats) -> Floats:
        """In a unit that is typical of the cohort. Zero is taken as half the shortest time."""
        positive = self.y["time"][self.y["time"] > 0]
        shortest = positive.min(initial=self.task.knots[-1])
        typical = np.median(positive) if len(positive) else shortest
        return np.log(np.maximum(times, shortest / 2) / typical).astype(np.float32)

    @cached_property
    def exits(self) -> Floats:
        return self.log_time(self.y["time"])

    @cached_property
    def entries(self) -> tuple[Floats, Floats] | None:
        """The log times of entry, and the weights of the rows that entered late."""
        late = self.y["entry"] > 0
        return (self.log_time(self.y["entry"]), self.weights * late) if late.any() else None

    @cached_property
    def null(self) -> Floats:
        scores = np.zeros(self.events.shape, np.float32)
        for _ in range(STEPS):
            around = self.expand(scores)
            bend = around.times(np.ones_like(scores)).sum(axis=1) + 0.1
            scores -= np.clip(around.gradient.sum(axis=1) / bend, -2, 2)[:, None]
        return scores[:, 0]

    def power(self, scores: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The power by Newton's method, with the scores' gradient and curvature, and its own."""
        # One event's worth of belief in a power of one keeps it finite.
        count, both = self.events.sum(axis=1, keepdims=True) + 1, self.weights + self.events
        power = np.ones((*scores.shape[:-1], 1), scores.dtype)
        for _ in range(4 * STEPS):
            p = expit(scores + power * self.exits)
            gradient, curvature = both * p - self.events, both * p * (1 - p)
            slope = gradient @ self.exits[:, None] - count / power + 1
            bend = curvature @ self.exits[:, None] ** 2 + count / power**2
            if self.entries:
                times, weights = self.entries
                earlier = weights * expit(scores + power * times)
                gradient, slope = gradient - earlier, slope - earlier @ times[:, None]
            if (slope**2 < 1e-3 * bend).all():
                break
            power = np.clip(power - slope / bend, power / 2, 2 * power)
        return power, gradient, curvature, bend

    def total(self, scores: Floats) -> float:
        power = self.power(scores)[0]
        odds = (scores + power * self.exits).astype(float)
        losses = (self.weights + self.events) * np.logaddexp(0, odds)
        losses -= self.events * (odds + np.log(power))
        if self.entries:
            losses -= self.entries[1] * np.logaddexp(0, scores + power * self.entries[0])
        return float(losses.sum() + (power - np.log(power)).sum())

    def expand(self, scores: Floats) -> Expansion:
        """With delayed entry the loss is not convex, and the curvature is that of one above it."""
        _, gradient, curvature, bend = self.power(scores)
        return ProfileExpansion(gradient, curvature, curvature * self.exits / np.sqrt(bend))

    def shape(self, scores: Floats) -> Form:
        """Cumulative hazards at the origin and at each period's end, then the rates between."""
        task, causes = self.task, np.eye(len(scores), dtype=np.float32)
        times = self.power(scores)[0] * self.log_time(np.array([task.origin, *task.ends]))
        rates = np.diff(np.eye(task.periods + 1)) / np.diff(task.edges)
        rates[0] *= task.origin > 0
        odds = Linear(causes.repeat(task.periods + 1, axis=1), times.ravel())
        between = Linear(
            np.kron(causes, rates).astype(np.float32), np.full(task.width, 1e-4, np.float32)
        )
        return Chain((odds, Apply("softplus"), between, Apply("log")))
