"""Gradient-boosted trees, grown by LightGBM and read at checkpoints."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.random import Generator

from prognos.arrays import Array, Floats
from prognos.clock import Deadline
from prognos.knobs import Range, Size, knob
from prognos.learners.base import Learner, Path, checkpoints
from prognos.losses import Loss
from prognos.model.forms import Form
from prognos.model.trees import Trees
from prognos.sample import Sample

if TYPE_CHECKING:
    from lightgbm import Booster

CHECKPOINTS = (0.04, 0.08, 0.15, 0.25, 0.4, 0.55, 0.75, 1.0)


@dataclass(frozen=True)
class Problem:
    """What LightGBM is given: one of its objectives with the labels, or else a loss's gradients."""

    x: Floats
    null: Floats
    objective: tuple[dict[str, Any], Array] | Loss
    weights: Floats
    deadline: Deadline

    @classmethod
    def of(cls, sample: Sample) -> Problem:
        objective = sample.loss.objective() or sample.loss
        return cls(sample.x, sample.null, objective, sample.weights, sample.deadline)


class Boosting(Learner):
    """There is no early stopping: the number of rounds is chosen later, inside the estimate."""

    leaves: int = knob(8, Range(2, 96, log=True))
    rounds: int = knob(200, Range(80, 1000, log=True))
    rate: float = knob(0.08, Range(0.015, 0.2, log=True))
    leaf_rows: int = knob(10, Range(3, 100, log=True))
    l2: float = knob(0.0, Range(0.03, 100.0, log=True))
    column_share: float = knob(0.4, Range(0.1, 1.0))
    row_share: float = knob(1.0, [0.4, 0.6, 0.8, 1.0])
    random_cuts: bool = knob(False, [False, True])
    bins: int = knob(255, [15, 63, 255])
    max_step: float = 2.0
    """Bounds a leaf's Newton step, which is vast where its rows are all but certain."""

    refits: ClassVar = False
    lasting: ClassVar = "rounds"

    def checkpoints(self) -> list[int]:
        return checkpoints(CHECKPOINTS, self.rounds)

    def points(self) -> list[str]:
        return [f"{rounds} rounds of {self.leaves} leaves" for rounds in self.checkpoints()]

    def cost(self, size: Size) -> float:
        leaves = min(self.leaves, max(2, size.rows // (2 * self.leaf_rows)))
        columns = size.columns * self.column_share
        splits = leaves * (4e-6 + 4e-9 * columns * min(self.bins, 100))
        sums = size.rows * (2e-8 + 5e-10 * self.row_share * columns * np.log2(2 * leaves))
        return 2e-3 + 3e-8 * size.cells + self.rounds * size.scores * float(2e-5 + splits + sums)

    def shortened(self, share: float) -> Learner:
        """Its steps grow too, so that it gets about as far."""
        rate = round(min(self.rate / share**0.7, max(self.rate, 0.3)), 4)
        return Learner.shortened(replace(self, rate=rate), share) if share < 1 else self

    def fit(self, sample: Sample, rng: Generator) -> Path:
        return self.path(Problem.of(sample), rng)

    def path(self, problem: Problem, rng: Generator) -> Path:
        trees = read_booster(self.grow(problem, rng), problem.null)
        width = len(problem.null)
        return BoostedPath(trees, [min(n * width, len(trees.roots)) for n in self.checkpoints()])

    def grow(self, problem: Problem, rng: Generator) -> Booster:
        """LightGBM's own model. Its raw scores count from the constant model's."""
        import lightgbm

        rows, width = len(problem.x), len(problem.null)
        given, custom = (
            problem.objective,
            ({"objective": "none", "num_class": width}, np.zeros(rows)),
        )
        objective, labels = custom if isinstance(given, Loss) else given
        settings: dict[str, Any] = {
            **objective,
            "num_leaves": self.leaves,
            "learning_rate": self.rate,
            "min_data_in_leaf": min(self.leaf_rows, max(3, rows // 20)),
            "lambda_l2": self.l2,
            "max_delta_step": self.max_step,
            "feature_fraction": max(self.column_share, min(1, 3 / problem.x.shape[1])),
            "bagging_fraction": self.row_share,
            "bagging_freq": 1,
            "extra_trees": self.random_cuts,
            "max_bin": self.bins,
            "bin_construct_sample_cnt": 20_000,
            "feature_pre_filter": False,
            "metric": "none",
            "seed": int(rng.integers(2**31 - 1)),
            "num_threads": 1,
            "force_col_wise": True,  # Left open, LightGBM would choose by timing both ways.
            "deterministic": True,
            "verbosity": -1,
        }
        data = lightgbm.Dataset(
            problem.x,
            label=labels,
            weight=problem.weights,
            init_score=np.repeat(problem.null.astype(float), rows),
            params=settings,
        )

        def derivatives(scores: Floats, _: object) -> tuple[Floats, Floats]:
            assert isinstance(given, Loss)
            around = given.expand(scores.reshape(rows, width).T.astype(np.float32))
            return around.gradient.ravel(), around.curvature.ravel()

        booster = lightgbm.Booster(settings, data)
        # Given gradients, LightGBM refuses a table in which no column varies.
        varies = any(data.feature_num_bin(column) > 1 for column in range(data.num_feature()))
        for _ in range(self.rounds * varies):
            problem.deadline.check()
            booster.update(fobj=derivatives if isinstance(given, Loss) else None)
        return booster


@dataclass(frozen=True)
class BoostedPath:
    trees: Trees
    counts: list[int]

    def form(self, point: int) -> Form:
        return self.trees.first(self.counts[point])

    def scores(self, x: Floats) -> Floats:
        added = [self.trees.between(*ends)(x).T for ends in pairwise([0, *self.counts])]
        scores: Floats = np.cumsum(added, axis=0) + self.trees.bias[:, None]
        return scores


def read_booster(booster: Booster, bias: Floats) -> Trees:
    """A booster's numeric splits as plain arrays, from its text format."""
    text = booster.model_to_string()

    def field(name: str, kind: type) -> Array:
        return np.fromstring(" ".join(re.findall(f"\n{name}=(.*)", text)) + " 0", kind, sep=" ")[
            :-1
        ]

    sizes, threshold = field("num_leaves", int) - 1, field("threshold", float)
    # Bit 1 sends gaps left. Bits 2 and 3 are zero if training had no gaps: then they count as 0.
    decision = field("decision_type", int)
    return Trees.gather(
        width=booster.num_feature(),
        sizes=sizes,
        output=np.arange(len(sizes)) % len(bias),
        column=field("split_feature", int),
        threshold=threshold,
        gaps_high=np.where(decision >> 2 == 0, threshold < 0, decision & 2 == 0),
        children=np.column_stack([field("left_child", int), field("right_child", int)]),
        leaves=field("leaf_value", float)[:, None],
        bias=bias,
    )
