"""A study from start to finish."""

import os
import time
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from prognos.assess.assessment import Assessment
from prognos.assess.evidence import Evidence
from prognos.clock import Deadline, OutOfTimeError
from prognos.discovery.front import Point
from prognos.discovery.loci import Loci
from prognos.engine import Progress, Result, learn, silent
from prognos.errors import InputError, InputWarning
from prognos.executor import Executor, threads
from prognos.model.model import Model
from prognos.report.document import Material
from prognos.report.words import result_lines
from prognos.run import contents, folder
from prognos.run.deepening import Deepening
from prognos.run.discoveries import Discovery
from prognos.run.finishing import finished
from prognos.run.intake import Intake, take_in
from prognos.run.nuisances import weighted_by_predictors
from prognos.run.recipe import Source, study_toml
from prognos.run.restricted import held_to, less_optimism, menu_of, picked, price
from prognos.run.searches import of_searches
from prognos.run.summary import of_evidence, of_search
from prognos.run.survey import read_for
from prognos.search.portfolio import plan
from prognos.study import Study

NUISANCE_SHARE, ENGINE_SHARE = 0.3, 0.85
"""Of what is left of a budget. The rest is for uncertainty, importance and the run folder."""
AFTER_SEARCH = 10
"""In seconds."""


@dataclass(frozen=True, repr=False)
class Run:
    """A finished study: its `model`, its `summary`, and the means to `save` them."""

    study: Study
    intake: Intake
    model: Model
    evidence: Evidence
    assessment: Assessment
    result: Result | None
    """Of the search, unless the model was only validated."""
    seconds: float
    deadline: Deadline
    recipe: str | None = None
    """The `study.toml` that gives this run again, if one can."""
    findings: dict[str, Any] = field(default_factory=dict)
    """What only some kinds of run add to the summary."""
    discovery: Discovery | None = None
    deepening: Deepening | None = None

    def __repr__(self) -> str:
        return "\n".join(result_lines(self.summary, self.evidence.task))

    @cached_property
    def loci(self) -> Loci | None:
        with threads(self.study.jobs) as executor, suppress(OutOfTimeError):
            if self.discovery and self.intake.cohort.genome:
                return Loci.of(self.intake.cohort, self.discovery.full, executor, self.deadline)
        return None

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The results as plain data. Importance is measured when this is first read."""
        started = time.monotonic()
        with threads(self.study.jobs) as executor:
            summary = of_evidence(
                self.study,
                self.intake,
                self.evidence,
                self.assessment,
                self.model,
                executor,
                self.deadline,
            )
            if self.result:
                summary = of_search(summary, self.study, self.intake, self.result)
            if self.result and self.discovery:
                summary |= self.discovery.summary(self.result, executor, self.deadline)
        if self.result and self.deepening:
            summary["search"] = of_searches(self.deepening, self.result.explored)
            summary["n_trials"] += sum(part["n_pipelines"] for part in summary["search"]["parts"])
        if self.loci:
            summary |= self.loci.summary(self.intake.block.names)
        return (
            summary
            | self.findings
            | {"seconds": round(self.seconds + time.monotonic() - started, 2)}
        )

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the run folder, and draw the report. An earlier run is kept unless `overwrite`."""
        target = folder.check(Path(path), overwrite)
        files = contents.public(self.model, self.summary, self.recipe)
        if self.study.report:
            with threads(self.study.jobs) as executor:
                shown = self.summary, self.model, self.evidence, executor, self.deadline, self.loci
                files["report.html"] = contents.report(Material(*shown))
        files |= contents.private(self.intake, self.evidence, self.result, self.loci)
        if self.result and self.deepening:
            files |= contents.of_deep_search(self.deepening.exploration.hints, self.result.explored)
        folder.write(target, files, overwrite)
        if self.result and self.deepening:
            try:
                self.deepening.remember(self.result.explored)
            except InputError as error:
                self.summary["warnings"].append(str(error))
                warnings.warn(str(error), InputWarning, stacklevel=2)
        return target

    def concluded(self, progress: Progress) -> "Run":
        if self.study.budget:
            self.summary  # noqa: B018  Read later, it would find the budget spent.
        if self.study.out:
            progress("writing the run folder", 0.97)
            self.save(self.study.out, overwrite=self.study.overwrite)
        return self

    def warned(self) -> "Run":
        for warning in self.intake.private_warnings + self.intake.warnings:
            warnings.warn(warning, InputWarning, stacklevel=3)
        return self


def fit(table: Any, target: str | None = None, **options: Any) -> Run:
    """Find the best model of the column `target`, and estimate how it will do on new patients.

    `table` is a path, or a pandas or Polars frame. The options are those of `prognos fit`,
    such as `id`, `group`, `ignore`, `effort` and `seed`; for the time to an event, give `time`
    and `event` in place of `target`. Nothing is written without `out`.
    """
    return analyse(table, Study.checked(target=target, **options), time.monotonic()).warned()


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
    intake = take_in(read_for(data, study, earlier), study, earlier)
    return weighted_by_predictors(
        intake, study.seed, executor, deadline.share(NUISANCE_SHARE)
    ), deadline


def analyse(data: Any, study: Study, started: float, progress: Progress = silent) -> Run:
    menu = menu_of(study)
    with threads(study.jobs) as executor:
        intake, deadline = begin(data, study, started, progress, executor)
        cohort, rows = intake.cohort, np.arange(len(intake.cohort))
        thorough = study.effort == "thorough"
        deepening = Deepening.of(study, cohort, intake.header) if thorough else None
        # What follows the engine takes no longer for a long search.
        unused = 0.97 - AFTER_SEARCH / study.budget if deepening and study.budget else 0
        limit = deadline.share(max(ENGINE_SHARE, unused))

        def learnt(menu: str, share: float, point: Point | None = None) -> Result:
            chosen = plan(cohort, rows, study.effort, study.metric, study.seed, menu)
            chosen = chosen if menu == "full" else held_to(chosen, study, point)
            if not deepening:
                return learn(cohort, rows, chosen, executor, limit.share(share), progress)
            chosen, exploration = deepening.portfolio(chosen), deepening.exploration
            result = learn(cohort, rows, chosen, executor, limit, progress, exploration)
            deepening.check(result.explored)
            return result

        result = full = learnt("full", 1 if menu == "full" else 0.6)
        discovery = Discovery(full, evidence := full.evidence(cohort))
        findings = {}
        if menu != "full":
            point = picked(discovery.front(executor), study.pick) if study.pick else None
            result = less_optimism(learnt(menu, 1, point), point) if point else learnt(menu, 1)
            evidence = result.evidence(cohort)
            findings["unrestricted"] = {"held_to": menu} | price(evidence, full)
        model = finished(study, intake, result, evidence, executor, deadline)
    again = deepening.repeatable(result.explored) if deepening else study
    recipe, seconds = (
        study_toml(again, Source.of(data)) if again else None,
        time.monotonic() - started,
    )
    run = Run(
        study,
        intake,
        model,
        evidence,
        result.assessment,
        result,
        seconds,
        deadline,
        recipe,
        findings,
        discovery,
        deepening,
    )
    return run.concluded(progress)
