"""Every candidate's out-of-fold scores, and every failure."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.search.folds import Fold
from prognos.search.pipeline import Fitted, Pipeline

Status = Literal["done", "failed", "out of time"]


@dataclass(frozen=True)
class Trial:
    """One pipeline on every fold."""

    pipeline: Pipeline
    status: Status
    seconds: float
    scores: Floats | None = None
    """Shaped `(points, width, rows)`, on the ledger's rows."""
    fits: Sequence[Fitted] = ()
    error: str = ""
    refit: Fitted | None = None
    """On all the rows, if it comes with one."""
    reused: bool = False
    """Whether it was all done before the run was resumed."""


def counts(trials: Sequence[Trial]) -> dict[str, int]:
    return {
        "n_trials": sum(trial.status != "out of time" for trial in trials),
        "n_trials_reused": sum(trial.reused for trial in trials),
    }


@dataclass(frozen=True)
class Ledger:
    """Append-only. The first trial is the constant model."""

    folds: Sequence[Fold]
    whole: Fold
    """All the rows, for the refit."""
    trials: list[Trial] = field(default_factory=list)

    @property
    def rows(self) -> Ints:
        """The cohort's rows that were scored, fold by fold."""
        return np.concatenate([fold.test for fold in self.folds])

    @property
    def done(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.status == "done"]

    def paths(self) -> list[Floats]:
        """The scores of each trial that is `done`."""
        return [trial.scores for trial in self.trials if trial.scores is not None]
