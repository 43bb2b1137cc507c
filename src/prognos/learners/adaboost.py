"""AdaBoost for any number of classes (SAMME; Zhu, Zou, Rosset and Hastie 2009)."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from prognos.knobs import Range, Size, knob
from prognos.learners.base import Learner, Path, checkpoints, contrast_of
from prognos.learners.boosting import BoostedPath
from prognos.learners.forest import read_trees
from prognos.sample import Sample


class AdaBoost(Learner):
    """The classes' weighted votes are the scores, as the exponential loss has it."""

    depth: int = knob(1, Range(1, 4))
    rounds: int = knob(60, Range(20, 200, log=True))
    rate: float = knob(0.5, Range(0.05, 1.0, log=True))

    refits: ClassVar = False
    lasting: ClassVar = "rounds"

    def checkpoints(self) -> list[int]:
        return checkpoints((0.05, 0.12, 0.25, 0.5, 1.0), self.rounds)

    def points(self) -> list[str]:
        return [f"{rounds} rounds" for rounds in self.checkpoints()]

    def cost(self, size: Size) -> float:
        return self.rounds * (2e-4 + 3e-8 * size.cells * self.depth)

    def fit(self, sample: Sample, rng: Generator) -> Path:
        from sklearn import config_context
        from sklearn.tree import DecisionTreeRegressor

        contrast, weights, grown, votes = contrast_of(sample), sample.weights.astype(float), [], []
        marks, x = np.eye(len(contrast))[sample.y], np.ascontiguousarray(sample.x)
        state = np.random.RandomState(rng.integers(2**32))
        for _ in range(self.rounds):
            sample.deadline.check()
            tree = DecisionTreeRegressor(
                max_depth=self.depth, min_samples_leaf=3, random_state=state
            )
            with config_context(skip_parameter_validation=True):
                grown.append(tree.fit(x, marks, weights, check_input=False))
            wrong = tree.tree_.predict(x)[..., 0].argmax(axis=1) != sample.y
            error = np.clip(weights @ wrong / weights.sum(), 1e-4, 1 - 1 / len(contrast))
            vote = self.rate * np.log((1 - error) / error * (len(contrast) - 1))
            weights *= np.exp(vote * wrong)
            weights /= weights.mean()
            votes += [vote] * tree.tree_.n_leaves
        trees = read_trees(grown, 1, np.zeros(contrast.shape[1], np.float32))
        leaves = np.array(votes)[:, None] * contrast[trees.leaves.argmax(axis=1)]
        return BoostedPath(replace(trees, leaves=leaves.astype(np.float32)), self.checkpoints())
