"""Strategies that learn nothing from the losses."""

from collections.abc import Sequence

import numpy as np

from prognos.deep.strategies.base import Proposal, Strategy
from prognos.knobs import Range

LEVELS = 3
TRIES = 200


class Random(Strategy):
    def ask(self, count: int) -> list[Proposal]:
        return self.at(self.anywhere(count))


class Grid(Strategy):
    """Every option, and the ends and the middle of every range, in a random order and once each."""

    def ask(self, count: int) -> list[Proposal]:
        ranges = [isinstance(each.among, Range) for each in self.space.dimensions.values()]
        points = self.anywhere(TRIES)
        points = np.where(ranges, np.floor(points * LEVELS) / (LEVELS - 1), points)
        taken, found = {repr(each.proposal.choices) for each in self.seen}, list[Proposal]()
        for choices in map(self.space.choices, points):
            if len(found) < count and repr(choices) not in taken:
                taken.add(repr(choices))
                found.append(Proposal(choices))
        return found


class Listed(Strategy):
    """Just these `proposals`, all at once."""

    proposals: Sequence[Proposal] = ()

    def ask(self, count: int) -> list[Proposal]:
        return [] if self.seen else list(self.proposals)
