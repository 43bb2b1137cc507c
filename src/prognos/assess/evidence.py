"""Predictions for patients that the model never saw: what every later analysis starts from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prognos.arrays import Array, Floats, Ints
from prognos.assess.assessment import times_drawn
from prognos.assess.intervals import Estimate, Support, around
from prognos.blocks.table import TABLE, TableBlock
from prognos.cohort import Cohort
from prognos.model.model import Scorer
from prognos.search.pipeline import generator
from prognos.search.stacking import Candidates
from prognos.tasks import Task
from prognos.tasks.questions import Question

RESAMPLES = 100


@dataclass(frozen=True)
class Jury:
    """Rows on which predictions are compared, all with the same resamples of patients."""

    task: Task
    y: Array
    groups: Ints
    weights: Floats
    seed: int

    @cached_property
    def counts(self) -> Floats:
        """How often each row counts: first once, and then as in each resample."""
        drawn = times_drawn(self.groups, RESAMPLES, generator(self.seed, "jury"))
        return np.vstack([np.ones(len(self.y)), drawn])

    @cached_property
    def _weights(self) -> Floats:
        return self.counts * self.weights

    def values(self, metric: str, predicted: Floats) -> Floats:
        return self.task.metrics[metric](predicted, self.y, self._weights)

    def estimate(self, values: Floats) -> Estimate:
        return around(
            values[0], values[1:], Support.of(self.task, self.y, self.groups, self.weights)
        )

    def gain(self, metric: str, predicted: Floats, over: Floats) -> Estimate:
        difference = self.values(metric, predicted) - self.values(metric, over)
        return self.estimate(self.task.metrics[metric].sign * difference)


@dataclass(frozen=True)
class Evidence:
    cohort: Cohort
    rows: Ints
    """Those of the cohort that were scored."""
    candidates: Candidates
    departures: Floats
    scorer: Scorer
    """The delivered one."""
    find_parts: Callable[[], Sequence[tuple[Scorer, Ints]]]
    seed: int
    wobble: Floats | float = 0.0

    @cached_property
    def parts(self) -> Sequence[tuple[Scorer, Ints]]:
        """Scorers, each with the positions in `rows` that it never saw."""
        return self.find_parts()

    @property
    def task(self) -> Task:
        return self.cohort.task

    @property
    def table(self) -> TableBlock:
        return self.cohort.table

    @property
    def y(self) -> Array:
        return self.candidates.y

    @property
    def groups(self) -> Ints:
        return self.candidates.groups

    @cached_property
    def weights(self) -> Floats:
        """With these, the rows stand for the population."""
        return self.cohort.standing[self.rows]

    @cached_property
    def scores(self) -> Floats:
        return np.add(self.candidates.null, self.departures, dtype=float)

    @cached_property
    def predicted(self) -> Floats:
        """With one intercept for all folds, so that patients can be ranked."""
        return self.candidates.predictions(self.departures, pooled=True)

    @cached_property
    def questions(self) -> dict[str, Question]:
        return self.task.questions(self.predicted, self.y, self.weights)

    def leading(self, most: int) -> dict[str, Question]:
        """The questions to show: of the commonest classes or causes, at the last horizon."""
        names = [name for name in self.task.leading if self.questions[name].answerable]
        commonest = sorted(names, key=lambda name: -self.questions[name].rate)[:most]
        return {name: self.questions[name] for name in names if name in commonest}

    def column(self, name: str) -> Floats:
        return self.table.x[self.rows, self.table.names.index(name)]

    def jury(self, among: Ints | slice = slice(None)) -> Jury:
        return Jury(self.task, self.y[among], self.groups[among], self.weights[among], self.seed)

    def dealt(self, purpose: str) -> Floats:
        """A number from 0 to 1 for each row, the same for one patient's, to split them by."""
        which = np.unique(self.groups, return_inverse=True)[1]
        order = generator(self.seed, purpose).permutation(which.max() + 1)
        return np.asarray(order[which] / len(order))

    def relied_on(self) -> Ints:
        """The columns that the model reads, by how much it leans on them."""
        if TABLE not in self.scorer.forms:
            return np.zeros(0, int)
        reliance = self.scorer.forms[TABLE].reliance(np.ones(self.task.width))
        return np.argsort(-reliance, kind="stable")[: np.count_nonzero(reliance)]
