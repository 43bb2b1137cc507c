"""What every finished study is, and how each begins."""

import os
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from prognos.clock import Deadline
from prognos.engine import Progress
from prognos.errors import InputWarning
from prognos.executor import Executor
from prognos.model.model import Model
from prognos.run import contents, folder
from prognos.run.intake import Intake, take_in
from prognos.run.nuisances import weighted_by_predictors
from prognos.study import Study

NUISANCE_SHARE, ENGINE_SHARE = 0.3, 0.85
"""Of what is left of a budget. The rest is for uncertainty, importance and the run folder."""


@dataclass(frozen=True, repr=False)
class Run(ABC):
    """A finished study: its `model`, its `summary`, and the means to `save` them."""

    study: Study
    intake: Intake
    model: Model
    seconds: float
    deadline: Deadline
    recipe: str | None
    """The `study.toml` that gives this run again, if one can."""

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The results as plain data. Some are worked out when this is first read."""
        return self._summary()

    @abstractmethod
    def _summary(self) -> dict[str, Any]: ...

    @abstractmethod
    def _report(self) -> str: ...

    @abstractmethod
    def _files(self) -> dict[str, bytes]:
        """Beyond the model, the summary, the recipe and the report."""

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the run folder, and draw the report. An earlier run is kept unless `overwrite`."""
        target = folder.check(Path(path), overwrite)
        files = contents.public(self.model, self.summary, self.recipe)
        if self.study.report:
            files["report.html"] = self._report().encode()
        folder.write(target, files | self._files(), overwrite)
        return target

    def concluded(self, progress: Progress) -> Self:
        if self.study.budget:
            self.summary  # noqa: B018  Read later, it would find the budget spent.
        if self.study.out:
            progress("writing the run folder", 0.97)
            self.save(self.study.out, overwrite=self.study.overwrite)
        return self

    def warned(self) -> Self:
        for warning in self.intake.private_warnings + self.intake.warnings:
            warnings.warn(warning, InputWarning, stacklevel=3)
        return self


def begin(
    data: Any,
    study: Study,
    started: float,
    progress: Progress,
    executor: Executor,
    earlier: Model | None = None,
) -> tuple[Intake, Deadline]:
    """`started` is when the budget began, on the monotonic clock."""
    deadline = Deadline(started + study.budget) if study.budget else Deadline()
    if study.out:
        folder.check(study.out, study.overwrite)
    progress("reading the table", 0)
    intake = take_in(data, study, earlier)
    if study.treatment and study.every:  # Plans have a model of censoring for each step.
        return intake, deadline
    limit = deadline.share(NUISANCE_SHARE)
    return weighted_by_predictors(intake, study.seed, executor, limit), deadline
