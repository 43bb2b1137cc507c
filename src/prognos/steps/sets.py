"""Choosing among sets of features, as TPOT's feature set selector does (Le, Fu and Moore 2020)."""

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from prognos.arrays import Floats
from prognos.model.forms import Form, Select
from prognos.sample import Sample
from prognos.steps.base import Step
from prognos.steps.pursuit import Residuals


class BestSets(Step):
    """Keep the members of the `count` sets that are most associated with the outcome."""

    count: int = 1

    def fit(self, sample: Sample, rng: Generator) -> Form:
        members = membership(sample)
        best = np.argsort(-set_scores(sample, members, 50, rng)[0], kind="stable")[: self.count]
        return Select(
            np.union1d(members[best].indices, np.flatnonzero(sample.given)), sample.x.shape[1]
        )


def membership(sample: Sample) -> csr_array:
    """Sets by the sample's columns."""
    sets, owners = list(sample.about.sets.values()), sample.owners
    places = np.repeat(np.arange(len(sets)), list(map(len, sets))), np.concatenate(sets)
    width = max(places[1].max(), owners.max()) + 1
    return csr_array((np.ones(len(places[0]), np.float32), places), (len(sets), width))[:, owners]


def set_scores(sample: Sample, members: csr_array, draws: int, rng: Generator) -> Floats:
    """Each set's global test (Goeman and others 2004) as a z score; then the same in null draws.

    A draw flips the signs of patients' residuals, which keeps the correlation between features.
    """
    residuals = Residuals.of(sample)
    used = np.unique(members.indices)
    z = residuals.z[:, used] / residuals.lengths[used]
    groups = np.unique(sample.groups, return_inverse=True)[1]
    signs = np.vstack(
        [np.ones(len(z)), rng.choice([-1, 1], (draws, groups.max() + 1))[:, groups]]
    ).astype(np.float32)
    squares = sum(
        (np.square(signs * output @ z) for output in residuals.outcome),
        np.zeros((len(signs), len(used)), np.float32),
    )
    # The cube root makes sums of squares nearly normal, so that large and small sets compare.
    scores = np.cbrt(members[:, used] @ squares.T).T
    return np.asarray((scores - scores[1:].mean(axis=0)) / (scores[1:].std(axis=0) + 1e-9))
