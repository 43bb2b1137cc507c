"""Sharing the work between learners, each with a strategy of its own."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from prognos.deep.space import LEARNER, Space
from prognos.deep.strategies.base import Maker, Proposal, Score, Strategy

CURIOSITY = 0.3


class Bandit(Strategy):
    """The next turn goes to the highest bound on a learner's best, given what it has cost."""

    def __init__(self, maker: Maker, space: Space, rng: Generator) -> None:
        super().__init__(space, rng)
        self.arms = {name: maker(space.only(name), rng) for name in space.learners}

    def ask(self, count: int) -> list[Proposal]:
        names, ranks, turns = list(self.arms), self.ranks(), Counter[str]()
        whose = np.array([names.index(each.proposal.choices[LEARNER]) for each in self.seen], int)
        costs = np.array([each.cost for each in self.seen]) + 1e-9
        # A turn counts once, and once more for each typical trial's worth of cost.
        pulls = np.bincount(whose, 1 + costs / costs.mean() if self.seen else None, len(names)) / 2
        best = np.array([1 - ranks[whose == arm].min(initial=1) for arm in range(len(names))])
        for _ in range(count):
            arm = np.argmax(best + CURIOSITY * np.sqrt(np.log(2 + pulls.sum()) / (pulls + 1e-9)))
            pulls[arm] += 1
            turns[names[arm]] += 1
        return [each for name, own in turns.items() for each in self.arms[name].ask(own)]

    def tell(self, scores: Sequence[Score]) -> None:
        super().tell(scores)
        for name, arm in self.arms.items():
            if own := [each for each in scores if each.proposal.choices[LEARNER] == name]:
                arm.tell(own)
