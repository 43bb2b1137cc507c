"""Steps that put a few standardised columns in order, so that each head of it is a signature."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.special import chdtri

from prognos.arrays import Floats, Ints
from prognos.learners.elastic_net import ElasticNet
from prognos.model.forms import Form, Select
from prognos.sample import Sample
from prognos.steps.base import Step
from prognos.steps.pursuit import Residuals, given_the_rest, pursue

SAME = 0.9
"""A correlation."""


class Ordering(Step, listed=False):
    """Forced columns and covariates come first. Then come `most` of the `pool` strongest others.

    With `favour`, a column's claim is raised by its merit: at most, it is multiplied by e to that.
    """

    most: int = 30
    pool: int = 300
    favour: float = 0.0

    def fit(self, sample: Sample, rng: Generator) -> Form:
        residuals, bonus = Residuals.of(sample), np.ones(sample.x.shape[1], np.float32)
        if self.favour and (merits := sample.about.merits) is not None:
            bonus = np.exp(
                self.favour * (merits[sample.owners] - merits.max()) / np.ptp(merits),
                dtype=np.float32,
            )
        claims = np.where(sample.given, -1, residuals.statistics() * bonus)
        pool = np.argsort(-claims, kind="stable")[
            : min(self.pool, len(claims) - len(residuals.given))
        ]
        order = pool
        if len(pool) > 1 and len(residuals.outcome):
            narrowed = replace(residuals, z=residuals.z[:, pool])
            order = pool[self.order(narrowed, sample, bonus[pool], rng)]
        return Select(np.append(residuals.given, order[: self.most]), len(claims))

    @abstractmethod
    def order(self, pool: Residuals, sample: Sample, bonus: Floats, rng: Generator) -> Ints:
        """Positions among the pool's columns, which come strongest first."""

    def steps(self, pool: Residuals) -> int:
        return min(self.most, pool.z.shape[1])


class Forward(Ordering):
    """Forward-backward selection. A marker that later ones make needless moves behind them."""

    alone: float = 1.0

    def order(self, pool: Residuals, sample: Sample, bonus: Floats, rng: Generator) -> Ints:
        everyone = np.ones((1, len(pool.z)), np.float32)
        forward = pursue(pool.z, pool.outcome, everyone, self.steps(pool), bonus, self.alone)[0]
        kept, dropped, threshold = list[int](), list[int](), chdtri(len(pool.outcome), 0.1)
        for column in forward[:12].tolist():
            kept.append(column)
            tests = given_the_rest(pool.z[:, kept], pool.outcome)
            if tests[-1] > threshold > tests[weakest := int(tests.argmin())]:
                dropped.append(kept.pop(weakest))
        return np.array([*kept, *dropped, *forward[12:]])


class Stable(Ordering):
    """Stability selection: by how often, and how soon, pursuit takes a column in half the rows."""

    draws: int = 40
    depth: int = 10
    alone: float = 1.0

    def order(self, pool: Residuals, sample: Sample, bonus: Floats, rng: Generator) -> Ints:
        groups = np.unique(sample.groups, return_inverse=True)[1]
        halves = rng.permuted(
            np.tile(np.arange(groups.max() + 1) % 2, (self.draws // 2, 1)), axis=1
        )
        drawn = np.vstack([halves, 1 - halves])[:, groups].astype(np.float32)
        depth = min(self.depth, self.steps(pool))
        chosen = pursue(pool.z, pool.outcome, drawn, depth, bonus, self.alone)
        votes = np.bincount(
            chosen.ravel(), np.tile(np.linspace(2, 1, depth), len(drawn)), len(bonus)
        )
        return np.argsort(-votes, kind="stable")


class Lasso(Ordering):
    """In the order of entry on a lasso path of the task's own loss."""

    def order(self, pool: Residuals, sample: Sample, bonus: Floats, rng: Generator) -> Ints:
        x = pool.z / np.sqrt(sample.weights)[:, None] * np.sqrt(bonus)
        path = ElasticNet(0.9, 0.08, 10, iterations=2, tolerance=0.1).fit(sample.showing(x), rng)
        sizes = np.abs(path.weights).sum(axis=1)
        # Summed along the path, early entry counts for most, and leaving it counts against.
        return np.argsort(
            -(sizes / (sizes.sum(axis=1, keepdims=True) + 1e-12)).sum(axis=0), kind="stable"
        )


class Eliminate(Ordering):
    """Recursive elimination: a ridge fit drops its weakest third, again and again."""

    ridge: float = 3.0

    def order(self, pool: Residuals, sample: Sample, bonus: Floats, rng: Generator) -> Ints:
        gram, sums, order = pool.z.T @ pool.z, pool.z.T @ pool.outcome.T, np.arange(len(bonus))
        count = len(order)
        while count > 1:
            kept = order[:count]
            penalised = gram[np.ix_(kept, kept)] + self.ridge * len(pool.z) * np.eye(
                count, dtype=np.float32
            )
            sizes = np.square(np.linalg.solve(penalised, sums[kept])).sum(axis=1) * bonus[kept]
            order[:count] = kept[np.argsort(-sizes, kind="stable")]
            count = count * 2 // 3
        return order


class Consensus(Ordering):
    """The four methods vote, which is steadier than choosing one of them by the same few rows.

    A column that all but repeats an earlier one goes last.
    """

    def order(self, pool: Residuals, sample: Sample, bonus: Floats, rng: Generator) -> Ints:
        votes = np.zeros(len(bonus))
        for method in Forward, Stable, Lasso, Eliminate:
            order = method(self.most).order(pool, sample, bonus, rng)[: self.most]
            votes[order] += 1 / (3 + np.arange(len(order)))
        order = np.argsort(-votes, kind="stable")[: 2 * self.most]
        z = pool.z[:, order] / (np.linalg.norm(pool.z[:, order], axis=0) + 1e-9)
        repeats = np.tril(np.abs(z.T @ z) > SAME, -1).any(axis=1)
        return order[np.argsort(repeats, kind="stable")]
