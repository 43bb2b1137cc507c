"""Forests of extremely randomised trees (Geurts, Ernst and Wehenkel 2006), by scikit-learn."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from prognos.arrays import Array, Floats
from prognos.knobs import Range, Size, knob
from prognos.learners.base import FormPath, Learner, Path
from prognos.model.forms import Apply, Chain
from prognos.model.trees import Trees
from prognos.sample import Sample

INVERSE_LINKS: dict[str, Callable[[Floats], Floats]] = {
    "identity": np.positive,
    "logit": expit,
    "log": np.exp,
}


class Forest(Learner):
    """Leaves hold at least `leaf_rows` rows, and more where a tree would pass about `leaves`."""

    trees: int = knob(40, Range(30, 150, log=True))
    leaf_rows: int = knob(3, Range(3, 30, log=True))
    leaves: int = 300
    column_share: float = knob(0.4, Range(0.1, 1.0))

    refits: ClassVar = False
    lasting: ClassVar = "trees"

    def cost(self, size: Size) -> float:
        depth = np.log2(2 + min(size.rows / self.leaf_rows, 2 * self.leaves))
        return self.trees * float(2e-4 + 6e-9 * size.cells * self.column_share * depth)

    def points(self) -> list[str]:
        return [f"{self.trees} trees a fold"]

    def fit(self, sample: Sample, rng: Generator) -> Path:
        grown = self.grow(sample, sample.task.targets(sample.y), rng)
        share, prior = toward_the_mean(sample)
        mean = read_trees(grown, share / self.trees, prior)
        return FormPath([Chain((mean, Apply(sample.task.link)))])

    def grow(self, sample: Sample, targets: Floats, rng: Generator) -> list[Any]:
        """The library's own trees. Squared error on 0/1 targets splits as Gini impurity does."""
        from sklearn import config_context
        from sklearn.tree import ExtraTreeRegressor

        x = np.asfortranarray(sample.x)
        targets = np.ascontiguousarray(targets.T, float)
        weights = sample.weights.astype(float)
        state = np.random.RandomState(rng.integers(2**32))
        grown = []
        with config_context(skip_parameter_validation=True):
            for _ in range(self.trees):
                sample.deadline.check()
                tree = ExtraTreeRegressor(
                    min_samples_leaf=max(self.leaf_rows, len(x) // (2 * self.leaves)),
                    max_features=max(self.column_share, min(1.0, 3 / x.shape[1])),
                    random_state=state,
                )
                grown.append(tree.fit(x, targets, weights, check_input=False))
        return grown


def toward_the_mean(sample: Sample) -> tuple[float, Floats]:
    """What to multiply and raise risks by, to keep them off 0 and 1, where the link is infinite."""
    prior = 1 / np.sqrt(len(sample.y)) / 5
    return 1 - prior, prior * INVERSE_LINKS[sample.task.link](sample.null.astype(float))


def read_trees(grown: list[Any], share: float, bias: Floats) -> Trees:
    """`bias` plus `share` of each of scikit-learn's regression trees, as plain arrays."""
    trees = [estimator.tree_ for estimator in grown]

    def field(name: str) -> Array:
        return np.concatenate([getattr(tree, name) for tree in trees])

    children = []
    for tree in trees:
        inner = tree.children_left >= 0
        renumbered = np.where(inner, np.cumsum(inner) - 1, -np.cumsum(~inner))
        children.append(renumbered[np.column_stack([tree.children_left, tree.children_right])])
    inner = field("children_left") >= 0
    return Trees.gather(
        width=trees[0].n_features,
        sizes=np.array([tree.node_count // 2 for tree in trees]),
        output=np.zeros(len(trees), int),
        column=field("feature")[inner],
        threshold=field("threshold")[inner],
        gaps_high=field("missing_go_to_left")[inner] == 0,
        children=np.concatenate(children)[inner],
        leaves=share * field("value")[~inner, :, 0],
        bias=bias,
    )
