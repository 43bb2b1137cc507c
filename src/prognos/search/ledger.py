"""Every candidate's out-of-fold scores, and every failure."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.errors import counted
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


def failures(trials: Sequence[Trial]) -> list[str]:
    return sorted({f"{trial.pipeline.name}: {trial.error}" for trial in trials if trial.error})


def shortfalls(trials: Sequence[Trial], interrupted: bool) -> list[str]:
    """Warnings of the trials that gave nothing. An interruption has a warning of its own."""
    statuses, found = Counter(trial.status for trial in trials), []
    if failed := statuses["failed"]:
        found.append(f"{counted(failed, 'candidate')} could not be fitted; the report says why.")
    if (late := statuses["out of time"]) and not interrupted:
        found.append(
            f"The budget ran out with {late} of {len(trials)} candidates unfinished. A larger "
            "--budget may give a better model."
        )
    return found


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
