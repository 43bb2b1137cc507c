"""Trees for the time to an event that assume no proportional hazards."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from prognos.arrays import Floats
from prognos.knobs import Range, Size, knob
from prognos.learners.base import FormPath, Path
from prognos.learners.boosting import Boosting, Problem
from prognos.learners.forest import Forest, read_trees
from prognos.losses.basis import Spans
from prognos.model.forms import Apply, Chain, Form, Linear, Repeat, with_settings
from prognos.sample import Sample


class HazardBoosting(Boosting):
    """A discrete-time hazard model, with a row for each patient, cause and span at risk.

    The span and the cause are columns, so a tree may share an effect between them or split it.
    """

    loss: ClassVar = "Spans"

    def cost(self, size: Size) -> float:
        return super().cost(Size(3 * size.rows * size.scores, size.columns, 1))

    def fit(self, sample: Sample, rng: Generator) -> Path:
        assert isinstance(sample.loss, Spans)
        observed, expected = sample.loss.counts()
        causes = len(sample.loss.task.causes)
        cause, span = np.divmod(np.arange(len(observed)), len(observed) // causes)
        settings = np.column_stack([span, cause[:, None] == np.arange(1, causes)]).astype(
            np.float32
        )
        cell, row = np.nonzero(expected)
        # A Poisson count's loss is that of its ratio to the expected, weighted by the expected.
        # LightGBM refuses labels that are all zero, as in a fold without events.
        ratios = np.maximum(observed[cell, row] / expected[cell, row], 1e-9)
        problem = Problem(
            np.hstack([sample.x[row], settings[cell]]),
            np.zeros(1, np.float32),
            ({"objective": "poisson", "poisson_max_delta_step": 1e-6}, ratios),
            sample.weights[row] * expected[cell, row],
            sample.deadline,
        )
        return RepeatedPath(self.path(problem, rng), settings)


@dataclass(frozen=True)
class RepeatedPath:
    path: Path
    settings: Floats

    def form(self, point: int) -> Form:
        return Repeat(self.path.form(point), self.settings)

    def scores(self, x: Floats) -> Floats:
        scores = self.path.scores(with_settings(x, self.settings))
        return scores.reshape(len(scores), len(self.settings), len(x))


class HazardForest(Forest):
    """Trees split on martingale residuals up to each span's end, as a log-rank test would.

    A hazard ratio is the events observed over those expected, among all who share a leaf.
    """

    leaf_rows: int = knob(5, Range(4, 40, log=True))

    loss: ClassVar = "Spans"

    def fit(self, sample: Sample, rng: Generator) -> Path:
        assert isinstance(sample.loss, Spans)
        observed, expected = sample.loss.counts()
        width, rows = observed.shape
        residuals = (observed - expected).reshape(len(sample.loss.task.causes), -1, rows)
        grown = self.grow(sample, residuals.cumsum(axis=1).reshape(width, rows), rng)
        x, leaves, first = np.ascontiguousarray(sample.x), [], 0
        for tree in (estimator.tree_ for estimator in grown):
            leaves.append(first + (np.cumsum(tree.children_left < 0) - 1)[tree.apply(x)])
            first += tree.n_leaves
        members = np.concatenate(leaves), np.tile(np.arange(rows), self.trees)
        shares = csr_array((np.tile(sample.weights, self.trees), members), (first, rows))
        means = shares @ np.vstack([observed, expected]).T / shares.sum(axis=1)[:, None]
        prior = np.tile(expected.mean(axis=1) + 1e-6, 2) / np.sqrt(rows)
        counts = replace(
            read_trees(grown, 0, prior), leaves=np.ascontiguousarray(means / self.trees, np.float32)
        )
        ratio = Linear(np.kron([[1], [-1]], np.eye(width)).astype(np.float32), sample.null)
        return FormPath([Chain((counts, Apply("log"), ratio))])
