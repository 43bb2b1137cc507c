"""Questions that only fitting again can answer. A light stand-in for the full search does it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.assess.evidence import Jury
from prognos.assess.intervals import Estimate
from prognos.blocks.table import TABLE
from prognos.clock import Deadline, OutOfTimeError
from prognos.cohort import Cohort
from prognos.engine import search
from prognos.executor import Executor, InTurn
from prognos.search.folds import Fold, make_folds
from prognos.search.pipeline import generator
from prognos.search.portfolio import Plan, plan

MOST_ROWS = 8000
CURVE_ROWS, CURVE_SHARES = 30_000, (1 / 8, 1 / 4, 1 / 2, 1)
FEWEST_TRAINING_ROWS = 12


@dataclass(frozen=True)
class Refitter:
    """Every refit has the same folds, so that any two can be compared patient by patient."""

    cohort: Cohort
    rows: Ints
    seed: int
    deadline: Deadline

    @classmethod
    def of(cls, cohort: Cohort, seed: int, deadline: Deadline, most: int = MOST_ROWS) -> Refitter:
        """On all the rows, or those of as many patients as have about `most`."""
        rows = np.flatnonzero(_dealt(cohort.groups, seed) < most / len(cohort))
        return cls(cohort, rows, seed, deadline)

    @cached_property
    def plan(self) -> Plan:
        return plan(self.cohort, self.rows, "quick", None, self.seed, "light")

    @cached_property
    def folds(self) -> list[Fold]:
        return make_folds(self.cohort, self.rows, self.plan.folds, self.seed)

    @cached_property
    def scored(self) -> Ints:
        return np.concatenate([fold.test for fold in self.folds])

    def jury(self, among: Ints | slice = slice(None)) -> Jury:
        rows, cohort = self.scored[among], self.cohort
        y = (
            cohort.y[rows]
            if cohort.exchangeable
            else cohort.task.apart(cohort.y[rows], cohort.weights[rows])
        )
        return Jury(cohort.task, y, cohort.groups[rows], cohort.standing[rows], self.seed)

    def predicted(self, without: Collection[str] = (), folds: Sequence[Fold] = ()) -> Floats:
        """Held-out predictions for the `scored` rows, with one intercept for all folds."""
        hidden = np.array([self.cohort.blocks[TABLE].names.index(name) for name in without], int)
        cohort, limit = (
            replace(self.cohort, about=self.cohort.about.without(hidden)),
            self.deadline.share(1),
        )
        empty = [name for name, part in cohort.about.parts.items() if not len(part.columns)]
        light = self.plan.among(
            [p.name for batch in self.plan.batches for p in batch if p.family not in empty]
        )
        ledger, among = search(cohort, self.rows, light, InTurn(), limit, folds=folds or self.folds)
        if any(trial.status == "out of time" for trial in ledger.trials):
            raise OutOfTimeError
        blend = among.choose(cohort.weights[self.scored][None])[0]
        return among.predictions(among.departure(blend), pooled=True)


def left_out(refitter: Refitter, clusters: list[list[str]], executor: Executor) -> list[Estimate]:
    """How much worse the loss metric is when a model is fitted without each cluster."""
    whole, *others = executor.map(refitter.predicted, [[], *clusters])
    jury = refitter.jury()
    return [jury.gain(jury.task.loss_metric, whole, each) for each in others]


def learning_curve(
    cohort: Cohort, seed: int, executor: Executor, deadline: Deadline
) -> dict[int, Estimate]:
    """The headline metric by the number of rows fitted to, on the same held-out rows."""
    refitter = Refitter.of(cohort, seed, deadline, CURVE_ROWS)
    dealt = _dealt(cohort.groups, seed) / _dealt(cohort.groups, seed)[refitter.rows].max()
    sized = {}
    for share in CURVE_SHARES:
        folds = [
            replace(fold, train=fold.train[dealt[fold.train] <= share]) for fold in refitter.folds
        ]
        if min(len(fold.train) for fold in folds) >= FEWEST_TRAINING_ROWS:
            sized[round(np.mean([len(fold.train) for fold in folds]))] = folds
    found = executor.map(lambda folds: refitter.predicted(folds=folds), reversed(sized.values()))
    jury, headline = refitter.jury(), next(iter(cohort.task.metrics))
    return {
        size: jury.estimate(jury.values(headline, each))
        for size, each in zip(reversed(sized), found, strict=True)
    }


def _dealt(groups: Ints, seed: int) -> Floats:
    return np.asarray(
        generator(seed, "refits").permutation(groups.max() + 1)[groups] / (groups.max() + 1)
    )
