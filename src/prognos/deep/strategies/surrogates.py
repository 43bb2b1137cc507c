"""Bayesian search: a model of the loss says where the expected improvement is greatest."""

from abc import abstractmethod

import numpy as np
from numpy.random import Generator
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist
from scipy.special import ndtr, ndtri, softmax

from prognos.arrays import Floats, Ints
from prognos.deep.space import Space
from prognos.deep.strategies.base import Proposal, Strategy
from prognos.knobs import Choice

FIRST_RANDOM, STARTS, AROUND_EACH, AT_RANDOM = 8, 10, 30, 200
BLIND = 0.15
"""The share of proposals that are random, in case the model is wrong."""
THRIFT = 0.25
"""The power of the modelled cost that an improvement is divided by."""


class Surrogate(Strategy):
    @abstractmethod
    def predict(self, targets: Floats, points: Floats) -> tuple[Floats, Floats]:
        """The mean and the deviation at these points, given these `targets` at those seen."""

    def ask(self, count: int) -> list[Proposal]:
        if len(self.seen) < FIRST_RANDOM:
            return self.at(self.anywhere(count))
        targets = ndtri(self.ranks())
        best = self.points[np.argsort(targets, kind="stable")[:STARTS]]
        points = np.vstack(
            [self.nearby(best.repeat(AROUND_EACH, axis=0)), self.anywhere(AT_RANDOM)]
        )
        mean, deviation = self.predict(targets, self.space.masked(points))
        gains = expected_improvement(mean, deviation, np.quantile(targets, 0.05))
        # One from each neighbourhood in turn, so that a batch is not all alike.
        runs = np.array_split(np.arange(len(points)), len(points) // (AROUND_EACH // 2))
        leaders = np.array([run[gains[run].argmax()] for run in runs])
        taken = {repr(each.proposal.choices) for each in self.seen}
        worth = {
            each: gain / self.space.cost(self.space.pipeline(each.choices)) ** THRIFT
            for each, gain in zip(self.at(points[leaders]), gains[leaders], strict=True)
            if repr(each.choices) not in taken
        }
        guided = sorted(worth, key=lambda each: -worth[each])[: self.rng.binomial(count, 1 - BLIND)]
        return guided + self.at(self.anywhere(count - len(guided)))


def expected_improvement(mean: Floats, deviation: Floats, best: float) -> Floats:
    z = (best - mean) / (deviation + 1e-9)
    return deviation * (z * ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi))


class ForestSurrogate(Surrogate):
    """As in SMAC (Hutter, Hoos and Leyton-Brown 2011): the trees' disagreement is the doubt."""

    trees, most = 12, 600

    def predict(self, targets: Floats, points: Floats) -> tuple[Floats, Floats]:
        from sklearn import config_context
        from sklearn.tree import DecisionTreeRegressor

        known, asked = (np.nan_to_num(p, nan=-1).astype(np.float32) for p in (self.points, points))
        state, found = np.random.RandomState(self.rng.integers(2**32)), []
        with config_context(skip_parameter_validation=True):
            for _ in range(self.trees):
                drawn = self.rng.integers(len(known), size=min(len(known), self.most))
                tree = DecisionTreeRegressor(
                    max_features=0.5, min_samples_leaf=2, random_state=state
                )
                tree.fit(known[drawn], targets[drawn], check_input=False)
                found.append(tree.predict(asked, check_input=False))
        return np.mean(found, axis=0), np.std(found, axis=0) + 0.1


class AdditiveSurrogate(Surrogate):
    """A Gaussian process whose kernel is a sum over groups of algorithms.

    The grouping is learnt by Gibbs sampling, as in AutoPrognosis (Alaa and van der Schaar 2018).
    """

    groups, most, noise, redrawn = 3, 100, 0.15, 6

    def __init__(self, space: Space, rng: Generator) -> None:
        super().__init__(space, rng)
        owners = [each.owner for each in space.dimensions.values()]
        self.algorithms = {name: np.flatnonzero(np.equal(owners, name)) for name in owners}
        self.grouping = rng.integers(self.groups, size=len(self.algorithms))

    def predict(self, targets: Floats, points: Floats) -> tuple[Floats, Floats]:
        order = np.argsort(targets, kind="stable")
        kept = np.union1d(order[: self.most // 2], self.rng.permutation(order)[: self.most // 2])
        known, targets = self.points[kept], targets[kept]
        distances = self._distances(known, known)
        self.regroup(distances, targets, self.redrawn)
        factor = cho_factor(self._kernel(distances, self.grouping) + self.noise * np.eye(len(kept)))
        across = self._kernel(self._distances(known, points), self.grouping)
        solved = cho_solve(factor, across)
        variance = np.maximum(1 - (solved * across).sum(axis=0), 1e-6)
        return targets.mean() + (targets - targets.mean()) @ solved, np.sqrt(variance)

    def regroup(self, distances: Floats, targets: Floats, count: int) -> None:
        """Draw some algorithms' groups again, under a Dirichlet-multinomial prior."""
        for algorithm in self.rng.permutation(len(self.grouping))[:count]:
            sizes = np.bincount(np.delete(self.grouping, algorithm), minlength=self.groups)
            evidence = np.log(sizes + 1.0)
            for group in range(self.groups):
                self.grouping[algorithm] = group
                kernel = self._kernel(distances, self.grouping) + self.noise * np.eye(len(targets))
                factor, centred = cho_factor(kernel), targets - targets.mean()
                evidence[group] -= centred @ cho_solve(factor, centred) / 2
                evidence[group] -= np.log(factor[0].diagonal()).sum()
            self.grouping[algorithm] = self.rng.choice(self.groups, p=softmax(evidence))

    def _kernel(self, distances: Floats, grouping: Ints) -> Floats:
        members = np.equal.outer(np.arange(self.groups), grouping).astype(np.float32)
        return np.exp(-np.tensordot(members, distances, 1)).mean(axis=0, dtype=float)

    def _distances(self, first: Floats, second: Floats) -> Floats:
        """Squared, for each algorithm: in its knobs, and in whether it is used at all."""
        dimensions, found = list(self.space.dimensions.values()), []
        for name, own in self.algorithms.items():
            pair = [each[:, own] for each in (first, second)]
            if name in self.space.dimensions and isinstance(dimensions[own[0]].among, Choice):
                found.append(0.7 * cdist(*(np.nan_to_num(each) for each in pair), "hamming"))
            else:
                placed = (np.c_[np.nan_to_num(p, nan=0.5), np.isnan(p[:, 0]) / 2] for p in pair)
                found.append(cdist(*placed, "sqeuclidean"))
        return np.array(found, np.float32)
