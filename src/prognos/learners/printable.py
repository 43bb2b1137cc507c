"""Models that fit on a page: a score of whole points, and one small tree."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, how_many
from prognos.data.columns import SHARED_BY
from prognos.knobs import Size
from prognos.learners.base import FormPath, Learner, LinearPath, Path
from prognos.learners.elastic_net import ElasticNet
from prognos.learners.forest import read_trees
from prognos.learners.ridge import Ridge
from prognos.model.forms import Above, Form
from prognos.sample import Sample


class Points(Learner):
    """A lasso path chooses the columns. Their refitted weights are rounded to `most` points."""

    most: int = 5
    count: int = 6

    def points(self) -> list[str]:
        return self._chooser().points()

    def _chooser(self) -> ElasticNet:
        return ElasticNet(0.95, 0.04, self.count)

    def fit(self, sample: Sample, rng: Generator) -> Path:
        centre, spread = sample.x.mean(axis=0), sample.x.std(axis=0)
        z = (sample.x - centre) / np.maximum(spread, 0.3)
        weights, biases = [], []
        for chosen in self._chooser().fit(sample.showing(z), rng).weights != 0:
            kept = chosen.any(axis=0)
            slopes = lightly_penalised(sample.showing(sample.x * kept), rng)[0] * kept
            unit = max(float(np.abs(slopes).max()), 1e-9) / self.most
            weights.append((np.round(slopes / unit) * unit).astype(np.float32))
            biases.append(sample.levels_for(weights[-1] @ sample.x.T))
        return LinearPath(np.array(weights), np.array(biases))


class SmallTree(Learner):
    """It is grown on the constant model's residuals, and its leaves are then fitted to the loss."""

    sizes: tuple[int, ...] = (2, 3, 4, 6, 8, 10)

    def points(self) -> list[str]:
        return [f"{size} leaves" for size in self.sizes]

    def cost(self, size: Size) -> float:
        return len(self.sizes) * (2e-3 + 5e-8 * size.cells)

    def fit(self, sample: Sample, rng: Generator) -> Path:
        return FormPath([self._tree(sample, size, rng) for size in self.sizes])

    def _tree(self, sample: Sample, size: int, rng: Generator) -> Form:
        from sklearn.tree import DecisionTreeRegressor

        residuals = (sample.expand_null().gradient / sample.weights).T
        fewest = max(SHARED_BY, len(sample.x) // 50)
        grown = DecisionTreeRegressor(max_leaf_nodes=size, min_samples_leaf=fewest, random_state=0)
        tree = read_trees([grown.fit(sample.x, residuals, sample.weights)], 0, sample.null)
        cuts = rounded(tree.threshold.astype(float), sample.x.std(axis=0)[tree.column] / 30)
        marks = np.eye(len(tree.leaves), dtype=np.float32)
        tree = replace(tree, threshold=cuts.astype(np.float32), leaves=marks, bias=0 * marks[0])
        values, bias = lightly_penalised(sample.showing(tree(sample.x)), rng)
        return replace(tree, leaves=np.ascontiguousarray(values.T), bias=bias)


def round_cuts(x: Floats, pieces: int) -> Form:
    """Marks of whether each column exceeds a few round values, near its quantiles."""
    columns, thresholds = list[int](), list[float]()
    shares = np.arange(1, pieces) / pieces
    for column, values in enumerate(x[:: 1 + len(x) // 5000].T):
        cuts = np.quantile(values, shares, method="lower").astype(float)
        # The roundest value that stays near its quantile.
        reach = np.diff(cuts, prepend=values.min(), append=values.max())
        least = np.ptp(cuts) / 20 * (how_many(values) > 10)
        cuts = rounded(cuts, np.maximum(np.minimum(reach[:-1], reach[1:]) / 2, least))
        useful = [cut for cut in np.unique(cuts) if values.min() <= cut < values.max()]
        found = useful or np.unique(values)[-2:-1].tolist()
        columns += [column] * len(found)
        thresholds += found
    return Above(np.array(columns or [0]), np.array(thresholds or [0], np.float32), x.shape[1])


def rounded(values: Floats, slack: Floats) -> Floats:
    """Each value to a multiple of the largest 1 or 5, times a power of ten, within its slack."""
    power = 10 ** np.floor(np.log10(np.maximum(2 * slack, 1e-30)))
    step = np.where(5 * power <= 2 * slack, 5 * power, power)
    return np.where(slack > 0, np.round(values / step) * step, values)


def lightly_penalised(sample: Sample, rng: Generator) -> tuple[Floats, Floats]:
    path = Ridge(1, 1, 1).fit(sample, rng)
    return path.weights[0], path.bias[0]
