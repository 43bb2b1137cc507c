"""Strategies that move through the space as if it were continuous. Each suits one learner's."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats
from prognos.deep.space import Space
from prognos.deep.strategies.base import Proposal, Score, Strategy
from prognos.errors import optional


class Covariance(Strategy):
    """CMA-ES (Hansen 2016), by the package `cmaes`. It starts from the best that it is told of."""

    def __init__(self, space: Space, rng: Generator) -> None:
        super().__init__(space, rng)
        self.library = optional("cmaes", "search", "--search cmaes")
        self.optimiser = None
        self.asked: dict[Proposal, Floats] = {}
        self.generation: list[tuple[Floats, float]] = []

    def ask(self, count: int) -> list[Proposal]:
        width = len(self.space.dimensions)
        if self.optimiser is None or self.optimiser.should_stop():
            start = self.points[self.ranks().argmin()] if self.seen else np.full(width, 0.5)
            start = np.append(np.nan_to_num(start, nan=0.5), 0.5)  # It needs two dimensions.
            self.optimiser = self.library.CMA(start, 0.3, seed=int(self.rng.integers(2**31)))
        assert self.optimiser
        drawn = np.array([self.optimiser.ask() for _ in range(count)])
        # The space is mirrored at its edges, so that no draw lies outside.
        proposals = self.at(np.abs((drawn[:, :width] + 1) % 2 - 1))
        self.asked |= zip(proposals, drawn, strict=True)
        return proposals

    def tell(self, scores: Sequence[Score]) -> None:
        super().tell(scores)
        own = (each for each in scores if each.proposal in self.asked)
        self.generation += [(self.asked.pop(each.proposal), each.loss) for each in own]
        if self.optimiser and len(self.generation) >= (size := self.optimiser.population_size):
            self.optimiser.tell(self.generation[:size])
            self.generation = []


class Swarm(Strategy):
    """Particles drawn to their own best places and the swarm's (Clerc and Kennedy 2002)."""

    particles, inertia, pull = 8, 0.73, 1.5

    def __init__(self, space: Space, rng: Generator) -> None:
        super().__init__(space, rng)
        self.places, self.turn = self.anywhere(self.particles), 0
        self.velocities = (self.anywhere(self.particles) - self.places) / 2
        self.bests, self.losses = self.places.copy(), np.full(self.particles, np.inf)
        self.asked: dict[Proposal, tuple[int, Floats]] = {}

    def ask(self, count: int) -> list[Proposal]:
        proposals = []
        for particle in ((self.turn + k) % self.particles for k in range(count)):
            place, velocity = self.places[particle], self.velocities[particle]
            if np.isfinite(self.losses[particle]):
                draws = self.bests[particle], self.points[self.ranks().argmin()]
                pulls = self.anywhere(2) * np.nan_to_num(np.subtract(draws, place))
                velocity[:] = self.inertia * velocity + self.pull * pulls.sum(axis=0)
                place += velocity
                velocity[(place < 0) | (place > 1)] *= -0.5
                place.clip(0, 1, out=place)
            proposals += self.at(place[None])
            self.asked[proposals[-1]] = particle, place.copy()
        self.turn += count
        return proposals

    def tell(self, scores: Sequence[Score]) -> None:
        super().tell(scores)
        for score in (each for each in scores if each.proposal in self.asked):
            particle, place = self.asked.pop(score.proposal)
            if score.loss < self.losses[particle]:
                self.bests[particle], self.losses[particle] = place, score.loss
