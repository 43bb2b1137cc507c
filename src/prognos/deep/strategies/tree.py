"""Monte Carlo tree search over the grammar, as in ML-Plan (Mohr, Wever and Hüllermeier 2018)."""

from typing import Any

import numpy as np

from prognos.arrays import Floats
from prognos.deep.strategies.base import Proposal, Strategy
from prognos.knobs import Choice

CURIOSITY, THIRDS = 0.25, 3


class TreeSearch(Strategy):
    """A node is the decisions so far: the learner, each slot, and then a third of each range.

    Its visits are the pipelines that agree with them all, so the tree needs no storing. The walk
    follows upper confidence bounds until it reaches a new node, and goes on from there at random.
    """

    def ask(self, count: int) -> list[Proposal]:
        points, rewards, found = self.points, 1 - self.ranks(), []
        for _ in range(count):
            found += self.at(self._descend(points, rewards)[None])
            # Until it is scored it counts as a middling visit, so that the next walk differs.
            points = np.vstack([points, self.space.point(found[-1].choices)])
            rewards = np.append(rewards, 0.5)
        return found

    def _descend(self, points: Floats, rewards: Floats) -> Floats:
        point, visits, choices = self.anywhere(1)[0], np.arange(len(points)), dict[str, Any]()
        for column, (name, dimension) in enumerate(self.space.dimensions.items()):
            if not len(visits) or not dimension.matters(choices):
                continue
            among = dimension.among
            branches = len(among.options) if isinstance(among, Choice) else THIRDS
            taken = np.minimum(points[visits, column] * branches // 1, branches - 1)
            bounds = [
                _bound(rewards[visits[taken == each]], len(visits)) for each in range(branches)
            ]
            branch = np.argmax(bounds + 1e-6 * self.rng.random(branches))
            point[column], visits = (branch + point[column]) / branches, visits[taken == branch]
            choices[name] = among.value(point[column])
        return point


def _bound(rewards: Floats, visits: int) -> float:
    """Only the best pipeline is wanted, so a node's best counts beside its mean."""
    if not len(rewards):
        return 10.0
    return float(
        (rewards.mean() + rewards.max()) / 2 + CURIOSITY * np.sqrt(np.log(visits) / len(rewards))
    )
