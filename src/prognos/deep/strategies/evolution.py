"""Genetic programming over branching pipelines, as in TPOT (Olson and Moore 2016).

A pipeline is a point of the space with a *graft*: a tree of further steps before its learner.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, Ints
from prognos.deep.grammar import Option
from prognos.deep.space import Space
from prognos.deep.strategies.base import Proposal, Score, Strategy
from prognos.search.description import operators
from prognos.steps import Step
from prognos.steps.composite import Branches, Stack

POPULATION, FEWEST, LARGEST_GRAFT = 24, 8, 6
CROSSOVER, GRAFTING = 0.25, 0.3
Graft = tuple[Step, ...]


class Evolution(Strategy):
    fewest = FEWEST

    def __init__(self, space: Space, rng: Generator) -> None:
        super().__init__(space, rng)
        self.population: list[Score] = []
        """The fittest first."""

    def tell(self, scores: Sequence[Score]) -> None:
        super().tell(scores)
        rivals = list({(s.loss, s.complexity): s for s in (*self.population, *scores)}.values())
        order = fittest(np.array([[each.loss, each.complexity, -each.merit] for each in rivals]))
        self.population = [rivals[place] for place in order[:POPULATION]]

    def ask(self, count: int) -> list[Proposal]:
        if len(self.population) < self.fewest:
            return self.at(self.anywhere(count))
        return [self._child() for _ in range(count)]

    def _parent(self) -> Proposal:
        """The winner of a tournament of two."""
        return self.population[self.rng.integers(len(self.population), size=2).min()].proposal

    def _child(self) -> Proposal:
        parent, chance = self._parent(), self.rng.random()
        if chance < CROSSOVER:
            child = self._crossed(parent, self._parent())
        elif self.space.grafts and chance < CROSSOVER + GRAFTING:
            child = replace(parent, graft=self._mutated(parent.graft))
        else:
            (moved,) = self.at(self.nearby(self.space.point(parent.choices)[None]))
            child = replace(moved, graft=parent.graft)
        fits = sum(map(operators, child.graft)) <= LARGEST_GRAFT
        return child if fits else replace(child, graft=child.graft[:-1])

    def _crossed(self, first: Proposal, second: Proposal) -> Proposal:
        """Each choice is either parent's, and the graft is one's head and the other's tail."""
        points = np.array([self.space.point(each.choices) for each in (first, second)])
        whose = self.rng.integers(2, size=points.shape[1])
        chosen, other = (np.choose(each, points) for each in (whose, 1 - whose))
        (child,) = self.at(np.where(np.isnan(chosen), other, chosen)[None])
        head, tail = (self.rng.integers(len(each.graft) + 1) for each in (first, second))
        return replace(child, graft=first.graft[:head] + second.graft[tail:])

    def _mutated(self, graft: Graft) -> Graft:
        """One step is inserted, dropped or replaced, perhaps deep within a branch."""
        place, chance = int(self.rng.integers(len(graft) + 1)), self.rng.random()
        if place == len(graft) or chance < 0.2:
            return (*graft[:place], self._sprout(), *graft[place:])
        step, new = graft[place], (self._sprout(),) * (chance < 0.5)
        if isinstance(step, Branches) and self.rng.random() < 0.5:
            branches, one = list(step.branches), self.rng.integers(len(step.branches))
            branches[one] = self._mutated(branches[one])
            new = (Branches(tuple(branches)),) * any(branches)
        return (*graft[:place], *new, *graft[place + 1 :])

    def _sprout(self) -> Step:
        """A step, in line or beside what comes to it; or a learner, whose scores go beside."""
        chance = self.rng.random()
        if chance < 0.3:
            donor = self.space.pipeline(self._parent().choices)
            return Branches(((), (Stack((), donor.learner.shortened(0.4), donor.loss),)))
        step = self._drawn(self.space.grafts[self.rng.integers(len(self.space.grafts))])
        return Branches(((), (step,))) if chance < 0.7 else step

    def _drawn(self, option: Option) -> Any:
        return option.made(
            {n: knob.among.value(self.rng.random()) for n, knob in option.knobs.items()}
        )


def fronts(objectives: Floats) -> Ints:
    """For each row, 0 if no other is as low in all and lower in one; 1 if only those are; etc."""
    ties = np.asarray((objectives[:, None] <= objectives).all(axis=2))
    beats, found = ties & ~ties.T, np.zeros(len(objectives), int)
    left = np.asarray(beats.any(axis=0))
    while left.any():
        found += left
        left = np.asarray(beats[left].any(axis=0))
    return found


def fittest(objectives: Floats) -> Ints:
    """By front, and within one the least crowded first (NSGA-II; Deb and others 2002)."""
    front, room = fronts(objectives), np.zeros(len(objectives))
    for members in (np.flatnonzero(front == each) for each in np.unique(front)):
        for values in (each for each in objectives[members].T if np.ptp(each)):
            order = np.argsort(values, kind="stable")
            gaps = (values[order][2:] - values[order][:-2]) / np.ptp(values)
            room[members[order]] += np.r_[np.inf, gaps, np.inf]
    return np.lexsort((objectives[:, 0], -room, front))
