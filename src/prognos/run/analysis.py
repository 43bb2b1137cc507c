"""A study from start to finish."""

import os
import time
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from prognos.clock import Deadline
from prognos.engine import Progress, Result, learn, silent
from prognos.errors import InputWarning
from prognos.executor import threads
from prognos.explain.importance import importance
from prognos.model.model import Model
from prognos.report.words import result_lines
from prognos.run import contents, folder
from prognos.run.intake import Intake, take_in
from prognos.run.nuisances import weighted_by_predictors
from prognos.run.recipe import Source, study_toml
from prognos.run.summary import summarise
from prognos.run.survey import read_for
from prognos.search.portfolio import plan
from prognos.study import Study

NUISANCE_SHARE, ENGINE_SHARE = 0.3, 0.9
"""Of what is left of a budget. The rest is for importance and the run folder."""


@dataclass(frozen=True, repr=False)
class Run:
    """A finished study: its `model`, its `summary`, and the means to `save` them."""

    study: Study
    source: Source | None
    intake: Intake
    result: Result
    seconds: float
    deadline: Deadline

    def __repr__(self) -> str:
        return "\n".join(result_lines(self.summary, self.model.task))

    @cached_property
    def model(self) -> Model:
        intake = self.intake
        task, schema, roles = intake.cohort.task, intake.block.schema, intake.roles
        habits = intake.missing, intake.decimal
        return Model(task, intake.target, roles.get("id"), schema, self.result.scorer, *habits)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The results as plain data. Importance is measured when this is first read."""
        started = time.monotonic()
        with threads(self.study.jobs) as executor:
            features = importance(self.intake.cohort, self.result, executor, self.deadline)
        seconds = self.seconds + time.monotonic() - started
        return summarise(self.study, self.intake, self.result, features, seconds)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the run folder, and draw the report. An earlier run is kept unless `overwrite`."""
        target = folder.check(Path(path), overwrite)
        files = contents.public(self.model, self.summary, study_toml(self.study, self.source))
        if self.study.report:
            files["report.html"] = contents.report(self.summary, self.result, self.intake)
        folder.write(target, files | contents.private(self.intake, self.result), overwrite)
        return target


def fit(table: Any, target: str | None = None, **options: Any) -> Run:
    """Find the best model of the column `target`, and estimate how it will do on new patients.

    `table` is a path, or a pandas or Polars frame. The options are those of `prognos fit`,
    such as `id`, `group`, `ignore`, `effort` and `seed`; for the time to an event, give `time`
    and `event` in place of `target`. Nothing is written without `out`.
    """
    run = analyse(table, Study.checked(target=target, **options), time.monotonic())
    for warning in run.intake.warnings:
        warnings.warn(warning, InputWarning, stacklevel=2)
    return run


def analyse(data: Any, study: Study, started: float, progress: Progress = silent) -> Run:
    """`started` is when the budget began, on the monotonic clock."""
    deadline = Deadline(started + study.budget) if study.budget else Deadline()
    if study.out:
        folder.check(study.out, study.overwrite)
    progress("reading the table", 0)
    intake = take_in(read_for(data, study), study)
    source, rows = Source.of(data), np.arange(len(intake.cohort))
    with threads(study.jobs) as executor:
        intake = weighted_by_predictors(
            intake, study.seed, executor, deadline.share(NUISANCE_SHARE)
        )
        chosen = plan(intake.cohort, rows, study.effort, study.metric, study.seed)
        result = learn(
            intake.cohort, rows, chosen, executor, deadline.share(ENGINE_SHARE), progress
        )
    run = Run(study, source, intake, result, time.monotonic() - started, deadline)
    if study.budget:
        run.summary  # noqa: B018  Read later, it would find the budget spent.
    if study.out:
        progress("writing the run folder", 0.97)
        run.save(study.out, overwrite=study.overwrite)
    return run
