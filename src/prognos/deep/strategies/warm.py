"""Starting from what did well on similar tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prognos.arrays import Floats
from prognos.deep.space import Choices
from prognos.deep.strategies.base import Proposal, Score, Strategy

IN_ORDER, INFERRED = 9, 5
NOISE = 0.1


@dataclass(frozen=True)
class Hint:
    """A pipeline's regret on a table is `regret + factors @ z`, where z is standard normal."""

    choices: Choices
    regret: float
    factors: Sequence[float]


class WarmStarted(Strategy):
    """The first hints in their order, and then those that their losses speak for, as in OBOE
    (Yang, Akimoto, Kim and Udell 2019). After that the strategy takes over, knowing of them all.
    """

    def __init__(self, hints: Sequence[Hint], strategy: Strategy) -> None:
        super().__init__(strategy.space, strategy.rng)
        usable = (hint for hint in hints if self.space.adopts(hint.choices))
        self.hints = {Proposal(self.space.adopted(hint.choices)): hint for hint in usable}
        self.strategy, self.left = strategy, list(self.hints)

    def ask(self, count: int) -> list[Proposal]:
        given = len(self.hints) - len(self.left)
        if self.seen and IN_ORDER <= given < IN_ORDER + INFERRED:
            self.left = [self.left[place] for place in np.argsort(self._expected(), kind="stable")]
        own = self.left[: min(count, IN_ORDER + INFERRED - given)]
        self.left = self.left[len(own) :]
        return own + (self.strategy.ask(count - len(own)) if len(own) < count else [])

    def tell(self, scores: Sequence[Score]) -> None:
        super().tell(scores)
        self.strategy.tell(scores)

    def _expected(self) -> Floats:
        """The regrets of the hints that are left, given the losses of those that were tried."""
        tried = [each for each in self.seen if each.proposal in self.hints]
        factors = np.array([self.hints[each.proposal].factors for each in tried])
        prior = np.array([self.hints[each.proposal].regret for each in tried])
        losses = np.array([each.loss for each in tried])
        losses = np.minimum(losses, 3 * np.median(losses) - 2 * losses.min())
        spread = np.sqrt(prior.var() + factors.var(axis=0).sum() + NOISE) / (losses.std() + 1e-12)
        surprise = (losses - losses.mean()) * spread - (prior - prior.mean())
        centred = factors - factors.mean(axis=0)
        z = np.linalg.solve(
            centred.T @ centred + NOISE * np.eye(len(factors.T)), surprise @ centred
        )
        return np.array([self.hints[p].regret + self.hints[p].factors @ z for p in self.left])
