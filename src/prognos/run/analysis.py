"""A study from start to finish."""

import time
import warnings
from contextlib import suppress
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from prognos.assess.assessment import Assessment
from prognos.assess.evidence import Evidence
from prognos.assess.external import assess_as_it_is
from prognos.clock import Deadline, OutOfTimeError
from prognos.deep.helm import Helm
from prognos.discovery.front import Point
from prognos.discovery.loci import Loci
from prognos.engine import Progress, Result, learn, silent
from prognos.errors import InputError, InputWarning
from prognos.executor import threads
from prognos.report.document import Material
from prognos.report.words import result_lines
from prognos.run import contents
from prognos.run.base import Run
from prognos.run.deepening import Deepening
from prognos.run.discoveries import Discovery
from prognos.run.finishing import finished
from prognos.run.folder import Held
from prognos.run.restricted import held_to, less_optimism, menu_of, picked, price
from prognos.run.sealing import sealed_rows
from prognos.run.searches import of_searches
from prognos.run.session import ENGINE_SHARE, Session, conducted
from prognos.run.summary import of_evidence, of_search
from prognos.search.portfolio import plan
from prognos.study import Study

AFTER_SEARCH = 10
"""In seconds."""


@dataclass(frozen=True, repr=False)
class Prediction(Run):
    """A study of how well the outcome can be predicted."""

    evidence: Evidence
    assessment: Assessment
    result: Result | None
    """Of the search, unless the model was only validated."""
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

    def _summary(self) -> dict[str, Any]:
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
                interrupted = self.circumstances.interrupted
                summary = of_search(summary, self.study, self.intake, self.result, interrupted)
            # Its figures come from the rows that a person may have steered by.
            if self.result and self.discovery and not self.study.seal:
                summary |= self.discovery.summary(self.result, executor, self.deadline)
        if self.result and self.deepening:
            summary["search"] = of_searches(self.deepening, self.result.explored)
            summary["n_trials"] += sum(part["n_pipelines"] for part in summary["search"]["parts"])
            summary["n_trials_reused"] += sum(e.reused for e in self.result.explored.values())
        if self.loci:
            summary |= self.loci.summary(self.intake.block.names)
        return summary | self.findings

    def _report(self) -> str:
        from prognos.report.page import page  # Only the report needs the plotting library.

        with threads(self.study.jobs) as executor:
            shown = self.summary, self.model, self.evidence, executor, self.deadline, self.loci
            return page(Material(*shown))

    def _files(self) -> dict[str, bytes]:
        files = contents.private(
            self.intake, self.evidence, None if self.study.seal else self.result, self.loci
        )
        if self.result and self.deepening:
            files |= contents.of_deep_search(self.deepening.exploration.hints, self.result.explored)
        return files

    def write(self, held: Held) -> None:
        super().write(held)
        if self.result and self.deepening and not self.circumstances.interrupted:
            try:
                self.deepening.remember(self.result.explored)
            except InputError as error:
                self.summary["warnings"].append(str(error))
                warnings.warn(str(error), InputWarning, stacklevel=3)


def fit(table: Any, target: str | None = None, **options: Any) -> Run:
    """Find the best model of the column `target`, and estimate how it will do on new patients.

    `table` is a path, or a pandas or Polars frame. The options are those of `prognos fit`,
    such as `id`, `group`, `ignore`, `effort` and `seed`; for the time to an event, give `time`
    and `event` in place of `target`; for a treatment's effect, add `treatment` and `features`.
    Nothing is written without `out`.
    """
    return analyse(table, Study.checked(target=target, **options), time.monotonic()).warned()


def analyse(
    data: Any, study: Study, started: float, progress: Progress = silent, helm: Helm | None = None
) -> Run:
    if data is None and len(study.events) == 1:
        data, study = study.events[0], study.model_copy(update={"events": ()})
    if study.treatment and study.every:
        from prognos.run.planning import planning

        return planning(data, study, started, progress)
    if study.treatment:
        from prognos.run.comparison import comparison

        return comparison(data, study, started, progress)
    return conducted(partial(_predicted, menu_of(study), helm), data, study, started, progress)


def _predicted(menu: str, helm: Helm | None, session: Session) -> Run:
    study, intake, executor = session.study, session.intake, session.executor
    deadline, progress = session.deadline, session.progress
    cohort, sealed = intake.cohort, sealed_rows(intake.cohort, study)
    rows = np.flatnonzero(~sealed)
    deepening = None
    if study.effort == "thorough":
        deepening = Deepening.of(study, cohort, intake.header, helm).as_begun(executor.journal)
    # What follows the engine takes no longer for a long search.
    unused = 0.97 - AFTER_SEARCH / study.budget if deepening and study.budget else 0
    limit = deadline.share(max(ENGINE_SHARE, unused))

    def learnt(menu: str, share: float, point: Point | None = None) -> Result:
        chosen = plan(cohort, rows, study.effort, study.metric, study.seed, menu)
        chosen = chosen if menu == "full" else held_to(chosen, study, point)
        if not deepening:
            return learn(cohort, rows, chosen, executor, limit.share(share), progress, helm=helm)
        chosen, exploration = deepening.portfolio(chosen), deepening.exploration
        result = learn(cohort, rows, chosen, executor, limit, progress, exploration, helm)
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
    assessment = result.assessment
    if sealed.any():
        evidence, assessment = assess_as_it_is(
            model, cohort, study.seed, executor, Deadline(), np.flatnonzero(sealed)
        )
        estimate = {key: astuple(each) for key, each in assessment.model.items()}
        model = replace(model, origin=replace(model.origin, estimate=estimate))
    again = deepening.repeatable(result.explored) if deepening else study
    found = evidence, assessment, result, findings, discovery, deepening
    return Prediction(session.circumstances(again), intake, model, *found)
