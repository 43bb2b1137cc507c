"""What architecture search adds to the other strategies: ageing, and parents."""

from collections.abc import Sequence
from dataclasses import replace

from numpy.random import Generator

from prognos.deep.space import Space
from prognos.deep.strategies.base import Maker, Proposal, Score, Strategy
from prognos.deep.strategies.evolution import Evolution

POPULATION, FEWEST, TOURNAMENT = 16, 6, 5
MOST_CHANGES, MOST_ANCESTORS = 4, 3
UNSHAPING = ("rate", "decay", "augment")


class Ageing(Evolution):
    """Regularised evolution (Real and others 2019): the oldest die, however fit they are."""

    fewest = FEWEST

    def tell(self, scores: Sequence[Score]) -> None:
        Strategy.tell(self, scores)
        self.population = sorted(self.seen[-POPULATION:], key=lambda each: each.loss)

    def _parent(self) -> Proposal:
        return self.population[
            self.rng.integers(len(self.population), size=TOURNAMENT).min()
        ].proposal


class Inheriting(Strategy):
    """Another strategy's networks, each born of the best earlier one that is nearly the same."""

    def __init__(self, maker: Maker, space: Space, rng: Generator) -> None:
        super().__init__(space, rng)
        self.strategy = maker(space, rng)

    def tell(self, scores: Sequence[Score]) -> None:
        super().tell(scores)
        self.strategy.tell(scores)

    def ask(self, count: int) -> list[Proposal]:
        ranked = [each.proposal for each in sorted(self.seen, key=lambda each: each.loss)]
        parents = [
            each for each in ranked[: len(ranked) // 3] if len(each.ancestors) < MOST_ANCESTORS
        ]
        found = []
        for child in self.strategy.ask(count):
            parent = next((each for each in parents if _akin(each, child)), None)
            found.append(
                replace(child, ancestors=(*parent.ancestors, parent.choices) if parent else ())
            )
        return found


def _akin(parent: Proposal, child: Proposal) -> bool:
    changed = [
        name.rpartition(".")[2]
        for name, value in child.choices.items()
        if parent.choices.get(name) != value
    ]
    if {"stages", "loss"} & set(changed):  # The read-out would mean something else.
        return False
    return sum(name not in UNSHAPING for name in changed) <= MOST_CHANGES
