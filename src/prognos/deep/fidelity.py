"""Trying many pipelines roughly and few in full: Hyperband (Li and others 2018)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.stats import rankdata

THINNING = 3
"""One in so many goes on to the next rung."""
FEWEST_ROWS, LARGE = 60, 4000
SMALLEST_BRACKET = 6
Losses = Mapping[int, float]
"""One pipeline's, at each rung that it reached."""


@dataclass(frozen=True)
class Rung:
    folds: int
    rounds: float = 1
    rows: float = 1
    """These two are shares."""

    @property
    def cost(self) -> float:
        return self.folds * self.rounds * self.rows


def rungs_for(fidelity: str, folds: int, rows: int) -> list[Rung]:
    shares = [THINNING**-2, 1 / THINNING]
    subsets = [min(max(share, FEWEST_ROWS / rows), 1) for share in shares]
    by_folds = [Rung(1 if rows > 300 else min(2, folds)), Rung(-(-folds // 2))]
    lower = {
        "full": [],
        "folds": by_folds,
        "rounds": [Rung(folds, rounds=share) for share in shares],
        "rows": [Rung(folds, rows=share) for share in subsets],
        "auto": by_folds if rows < LARGE else [Rung(1, share**0.4, share) for share in subsets],
    }[fidelity]
    return sorted(dict.fromkeys([*lower, Rung(folds)]), key=lambda rung: rung.cost)


@dataclass
class Ladder:
    rungs: Sequence[Rung]
    record: list[Losses] = field(default_factory=list)
    brackets: int = 0

    @property
    def top(self) -> int:
        return len(self.rungs) - 1

    def bracket(self) -> tuple[int, int]:
        """The rung at which the next pipelines start, and how many they are to be.

        The rungs take turns. Where they are subsets of the rows, two rounds in three go to
        whichever tells most about the full loss for its cost.
        """
        rounds, start = divmod(self.brackets, len(self.rungs))
        self.brackets += 1
        if rounds % 3 and self.rungs[0].rows < 1:
            start = max(range(len(self.rungs)), key=self.worth)
        steps = self.top - start
        count = math.ceil(len(self.rungs) / (steps + 1) * THINNING**steps)
        return start, count if self.top else SMALLEST_BRACKET

    def worth(self, start: int) -> float:
        agreement = math.prod(self._agreement(rung) for rung in range(start, self.top))
        each = enumerate(self.rungs[start:])
        return agreement**2 / sum(rung.cost / THINNING**step for step, rung in each)

    def _agreement(self, rung: int) -> float:
        """Spearman's correlation with the next rung, pulled toward 0.8 while pairs are few."""
        pairs = self._pairs(rung)
        if len(pairs) < 3 or not np.ptp(pairs, axis=0).all():
            return 0.8
        seen = np.corrcoef(rankdata(pairs, axis=0).T)[0, 1]
        return max(float(len(pairs) * seen + 5 * 0.8) / (len(pairs) + 5), 0)

    def _pairs(self, rung: int) -> list[tuple[float, float]]:
        return [(own[rung], own[rung + 1]) for own in self.record if {rung, rung + 1} <= own.keys()]

    def in_full(self, losses: Sequence[Losses]) -> list[float]:
        """What each would lose on the top rung, if it changed as others did on the way up."""
        changes = [np.diff(self._pairs(rung) or [(0.0, 0.0)]) for rung in range(self.top)]
        rises = [float(np.median(each)) for each in changes]
        return [own[max(own)] + sum(rises[max(own) :]) if own else 0.0 for own in losses]
