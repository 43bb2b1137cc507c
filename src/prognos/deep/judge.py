"""A pipeline's loss on some of a search's folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.clock import Deadline
from prognos.cohort import Cohort
from prognos.executor import InTurn
from prognos.search.candidates import candidates_of, centred
from prognos.search.folds import Fold
from prognos.search.ledger import Ledger
from prognos.search.portfolio import CONSTANT, COVARIATES, Plan
from prognos.search.stacking import SCALE, Candidates
from prognos.search.trials import run_trials


@dataclass(frozen=True)
class Verdict:
    loss: float
    """For each patient, less that of the constant model or the covariates."""
    point: int
    scale: float
    departure: Floats
    """At that point, and scaled."""


@dataclass(frozen=True)
class Judge:
    cohort: Cohort
    rows: Ints
    null: Floats
    among: Candidates
    """Its `null` is what a pipeline adds to: the covariates' scores, if there are any."""

    @classmethod
    def of(cls, cohort: Cohort, folds: Sequence[Fold], plan: Plan) -> Judge:
        batches, ledger = plan.among([CONSTANT, COVARIATES]).batches, Ledger(folds, folds[0])
        ledger.trials.extend(run_trials(cohort, batches, folds, plan.seed, InTurn(), Deadline()))
        among = candidates_of(cohort, ledger, plan)
        bare = replace(among, null=among.base, paths=[], families=())
        return cls(cohort, ledger.rows, among.null, bare)

    def first(self, count: int) -> Judge:
        """For so many of the first rows."""
        some = np.arange(count)
        return Judge(self.cohort, self.rows[some], self.null[:, some], self.among.take(some))

    @property
    def weights(self) -> Floats:
        return self.cohort.weights[self.rows].astype(np.float32)

    def losses(self, departures: Floats) -> Floats:
        """Each row's, for departures shaped `(..., width, rows)`."""
        task, y = self.among.task, self.among.y
        return task.tempered(task.losses(self.among.null + departures, y), y)

    def costs(self, departures: Floats) -> Floats:
        """By the study's metric, of departures shaped `(count, width, rows)`."""
        if self.among.metric == self.among.task.loss_metric:
            return self.losses(departures) @ self.weights / self.weights.sum()
        return np.array([self.among.cost(each, self.weights) for each in departures])

    def __call__(self, scores: Floats) -> Verdict:
        """The best point is rescaled, since margins and votes are no log odds."""
        (path,) = centred(self.cohort, self.rows, [scores - self.null])
        point, scale = int(self.costs(path).argmin()), 1.0
        task, departure, weights = self.among.task, path[point], self.weights
        unit = task.dispersion(float(self.losses(departure).mean()))
        for _ in range(4):
            around = task.expand(self.among.null + scale * departure, self.among.y, weights)
            slope = (around.gradient * departure).sum() / unit + SCALE * (scale - 1)
            bend = (around.times(departure) * departure).sum() / unit + SCALE
            scale -= float(np.clip(slope / bend, -0.5, scale / 2))
        own, idle = self.costs(np.array([scale * departure, 0 * departure]))
        return Verdict(float(own - idle), point, scale, scale * departure)
