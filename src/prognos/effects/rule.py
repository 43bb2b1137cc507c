"""A treatment rule as a small tree, searched in full (Athey and Wager 2021)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from prognos.arrays import Floats, Ints, Mask
from prognos.effects.averages import Averages, Mean
from prognos.effects.contrast import Contrast
from prognos.effects.variation import strengths_among
from prognos.explain.conditions import Condition, conditions

SEALED = (1, 3)
"""The folds that take no part in the choice."""
MOST_COLUMNS, SMALLEST_SHARE, FEWEST, MOST_ROWS = 12, 0.05, 20, 50_000
PRICE = 1.0
"""A split must add so many standard errors of the average effect to the rule's value."""


@dataclass(frozen=True)
class Leaf:
    conditions: tuple[Condition, ...]
    arm: int

    def met(self, rows: int) -> Mask:
        return np.asarray(np.all([np.ones(rows, bool), *(c.met for c in self.conditions)], axis=0))


@dataclass(frozen=True)
class Rule:
    leaves: list[Leaf]
    single: int
    """The best arm to give everyone."""
    sealed: Mask

    @classmethod
    def chosen(cls, contrasts: Sequence[Contrast], sign: int) -> Rule:
        """`sign` is 1 if more of the endpoint is better, and -1 if less is."""
        fitter = contrasts[0].outcomes.fitter
        table, sealed = fitter.table, np.isin(fitter.fold_of, SEALED)
        strengths = np.array([strengths_among(c, ~sealed)[0] for c in contrasts], float).max(axis=0)
        offered = [
            condition
            for j in np.argsort(-strengths, kind="stable")[:MOST_COLUMNS]
            for condition in conditions(
                table.names[j], table.x[:, j], table.schema.kind(table.names[j])
            )
            if condition.relation != ">"
        ]
        rows = np.flatnonzero(~sealed)
        rows = rows[:: 1 + len(rows) // MOST_ROWS]
        scores = np.array([0 * sealed, *(each.doubly_robust().values for each in contrasts)])
        gains = (sign * scores * fitter.cohort.weights)[:, rows]
        sums = [np.bincount(fitter.cohort.groups[rows], g - g.mean()) for g in gains[1:]]
        price = PRICE * float(np.linalg.norm(sums, axis=1).mean())
        met = np.array([each.met[rows] for each in offered], np.float32).reshape(-1, len(rows))
        grower = _Grower(offered, met, gains, price, max(FEWEST, SMALLEST_SHARE * len(rows)))
        return cls(
            grower.best(np.ones(len(rows)), (), 2)[1], int(gains.sum(axis=1).argmax()), sealed
        )

    @property
    def given(self) -> Ints:
        return np.sum([leaf.arm * leaf.met(len(self.sealed)) for leaf in self.leaves], axis=0)

    def value(self, sealed: Averages, against: int | None = None) -> Mean:
        """The sealed rows' mean outcome under the rule, or that less one arm's for them all."""
        given = self.given[self.sealed]
        scores = sealed.scores[given, np.arange(len(given))]
        marks = np.eye(len(sealed.scores))[given]
        if against is not None:
            scores, marks[:, against] = scores - sealed.scores[against], marks[:, against] - 1
        mean = Mean.of(scores, sealed.weights, sealed.groups, max(float(sealed.sizes.min()) - 1, 1))
        return mean.widened(marks.mean(axis=0) * sealed.doubts)


@dataclass(frozen=True)
class _Grower:
    offered: list[Condition]
    met: Floats
    gains: Floats
    """Shaped `(arms, rows)`."""
    price: float
    fewest: float

    def best(
        self, inside: Floats, above: tuple[Condition, ...], depth: int
    ) -> tuple[float, list[Leaf]]:
        """The best tree for the rows `inside`, and its summed gain less the price of its splits."""
        totals = self.gains @ inside
        found = float(totals.max()), [Leaf(above, int(totals.argmax()))]
        for c in self._splits(inside, totals, depth):
            condition, met = self.offered[c], inside * self.met[c]
            yes = self.best(met, (*above, condition), depth - 1)
            no = self.best(inside - met, (*above, condition.opposite), depth - 1)
            if (gain := yes[0] + no[0] - self.price) > found[0]:
                found = gain, yes[1] + no[1]
        return found

    def _splits(self, inside: Floats, totals: Floats, depth: int) -> Iterator[int]:
        """Those that leave both sides large enough. Of last splits, only the best need be tried."""
        if not depth:
            return
        sizes, *sums = (np.vstack([inside, self.gains * inside]).astype(np.float32)) @ self.met.T
        allowed = np.flatnonzero(np.minimum(sizes, inside.sum() - sizes) >= self.fewest)
        worth = np.max(sums, axis=0) + np.max(totals[:, None] - sums, axis=0)
        yield from allowed[np.argsort(-worth[allowed])][: 1 if depth == 1 else None].tolist()
