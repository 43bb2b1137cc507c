"""What a strategy is. It proposes pipelines and hears their losses, and never sees data or time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.stats import rankdata

from prognos.arrays import Floats
from prognos.deep.space import Choices, Space
from prognos.steps import Step


@dataclass(frozen=True, eq=False)
class Proposal:
    choices: Choices
    graft: tuple[Step, ...] = ()
    ancestors: tuple[Choices, ...] = ()
    """Those whose weights it inherits, the eldest first."""


@dataclass(frozen=True)
class Score:
    proposal: Proposal
    loss: float
    """Less the constant model's, as expected in full. It is 0 for a pipeline that gave none."""
    cost: float
    complexity: int = 1
    merit: float = 0.0


class Strategy(ABC):
    """It may be told of proposals that were not its own."""

    def __init__(self, space: Space, rng: Generator) -> None:
        self.space, self.rng = space, rng
        self.seen: list[Score] = []
        self.points = np.zeros((0, len(space.dimensions)))

    @abstractmethod
    def ask(self, count: int) -> list[Proposal]: ...

    def tell(self, scores: Sequence[Score]) -> None:
        self.seen += scores
        points = [self.space.point(each.proposal.choices) for each in scores]
        self.points = np.vstack([self.points, *points])

    def ranks(self) -> Floats:
        """Of those seen: near 0 for the best, and near 1 for the worst."""
        return (rankdata([each.loss for each in self.seen]) - 0.5) / max(len(self.seen), 1)

    def anywhere(self, count: int) -> Floats:
        return self.rng.random((count, len(self.space.dimensions)))

    def at(self, points: Floats) -> list[Proposal]:
        """What a point leaves open is chosen by chance."""
        whole = np.where(np.isnan(points), self.anywhere(len(points)), points)
        return [Proposal(self.space.choices(point)) for point in whole]

    def nearby(self, points: Floats) -> Floats:
        """Each point moved in a few of the dimensions that matter to it, and in at least one."""
        draws = np.where(np.isnan(points), np.inf, self.anywhere(len(points)))
        moved = (draws == draws.min(axis=1, keepdims=True)) | (draws < 0.12)
        stepped = np.abs(1 - np.abs(1 - points - self.rng.normal(0, 0.2, points.shape))) % 1
        ranges = [hasattr(each.among, "low") for each in self.space.dimensions.values()]
        fresh = self.anywhere(len(points))
        points = np.where(moved, np.where(ranges, stepped, fresh), points)
        return np.where(np.isnan(points), fresh, points)


Maker = Callable[[Space, Generator], Strategy]
