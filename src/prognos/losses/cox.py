"""Partial likelihoods: of a cause's hazard (Cox 1972), or its incidence (Fine and Gray 1999)."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from prognos.arrays import Floats
from prognos.losses.base import Timed
from prognos.losses.risk_sets import RiskSets
from prognos.model.forms import Apply, Chain, Form, Hazards, Linear
from prognos.tasks.base import Expansion
from prognos.tasks.timed.task import LARGEST_SCORE


@dataclass(frozen=True)
class PartialExpansion(Expansion):
    """Raising one row's score makes the others' events less likely: the Hessian is not diagonal."""

    sets: RiskSets
    risks: Floats
    bend: Floats

    def times(self, direction: Floats) -> Floats:
        shared = self.sets.spread(self.bend * self.sets.gather(self.risks * direction))
        return self.curvature * direction - (self.risks * shared).astype(direction.dtype)


class Cox(Timed):
    """A score for each cause, to which its rivals are censorings."""

    lingering: ClassVar = False

    @cached_property
    def sets(self) -> RiskSets:
        return RiskSets.of(self.y, self.events, self.lingering)

    def sums(self, scores: Floats) -> tuple[Floats, Floats]:
        """Each row's weighted relative risk, and their sum at each event."""
        risks = self.weights * np.exp(scores.clip(-LARGEST_SCORE, LARGEST_SCORE), dtype=float)
        return risks, np.maximum(self.sets.gather(risks), 1e-30)

    def total(self, scores: Floats) -> float:
        own = self.events * scores.clip(-LARGEST_SCORE, LARGEST_SCORE)
        return float(np.vdot(self.sets.mass, np.log(self.sums(scores)[1])) - own.sum(dtype=float))

    def expand(self, scores: Floats) -> Expansion:
        risks, sums = self.sums(scores)
        hazards = self.sets.mass / sums
        expected = (risks * self.sets.spread(hazards)).astype(scores.dtype)
        return PartialExpansion(expected - self.events, expected, self.sets, risks, hazards / sums)

    def residuals(self, scores: Floats, x: Floats) -> Floats:
        """Each row's part in the slope of the likelihood along `x`, about those at risk with it."""
        risks, sums = self.sums(scores)
        hazards, means = self.sets.mass / sums, self.sets.gather(risks * x) / sums
        at_own_event = np.zeros_like(risks)
        for k, (first, spans) in enumerate(zip(self.sets.first_tie, self.sets.spans, strict=True)):
            mass = self.sets.mass[k]
            tied = np.bincount(first, mass * means[k]) / np.maximum(np.bincount(first, mass), 1e-30)
            at_own_event[k] = tied[spans[:, 2]]
        expected = x * self.sets.spread(hazards) - self.sets.spread(hazards * means)
        return np.asarray(self.events * (x - at_own_event) - risks * expected)

    def shape(self, scores: Floats) -> Form:
        return Linear(self.spread, np.zeros(self.task.width, np.float32))


class FineGray(Cox):
    """With delayed entry, its weights are those of Geskus (2011)."""

    lingering: ClassVar = True

    def shape(self, scores: Floats) -> Form:
        passed = self.sets.times[:, None] <= np.array(self.task.ends)[:, None]
        baseline = (passed * (self.sets.mass / self.sums(scores)[1])[:, None]).sum(axis=-1)
        levels = np.log(np.maximum(baseline.ravel(), 1e-6)).astype(np.float32)
        hazards = Hazards(np.diff(self.task.edges).astype(np.float32))
        return Chain((Linear(self.spread, levels), Apply("gompertz"), hazards))
