"""A study of a treatment from start to finish."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prognos.blocks.table import TABLE
from prognos.data.columns import SHARED_BY
from prognos.effects.analysis import Effects, compare
from prognos.effects.contrast import LOSSES
from prognos.effects.fitting import Fitter, folds_for
from prognos.engine import Progress
from prognos.errors import InputError, did_you_mean
from prognos.model.model import Model, Scorer
from prognos.model.profile import Origin, Profile
from prognos.report.effects.words import result_lines
from prognos.run import contents
from prognos.run.base import Run
from prognos.run.effect_summary import of_effects
from prognos.run.intake import Intake
from prognos.run.session import ENGINE_SHARE, Session, conducted
from prognos.search.ledger import shortfalls
from prognos.study import Study

MUCH_OUTSIDE = 0.1


@dataclass(frozen=True, repr=False)
class Comparison(Run):
    effects: Effects

    def __repr__(self) -> str:
        return "\n".join(result_lines(self.summary))

    def _summary(self) -> dict[str, Any]:
        study = self.study.model_copy(update={"metric": _metric(self.study)})
        return of_effects(study, self.intake, self.effects)

    def _report(self) -> str:
        from prognos.report.effects.page import page  # It loads the plotting library.

        return page(self.summary, self.model, self.effects)

    def _files(self) -> dict[str, bytes]:
        effects, cohort = self.effects, self.intake.cohort
        fitter, labels = effects.fitter, effects.task.labels
        columns = {
            "fold": fitter.fold_of + 1,
            "arm": np.array(labels, object)[fitter.arms.codes],
            **cohort.task.observed(cohort.y),
            **effects.task.numbers(effects.held_out),
            "in_overlap": effects.assignment.overlap,
        }
        columns |= {f"p_{k}": p for k, p in zip(labels, effects.assignment.chances, strict=True)}
        in_order = {name: values[self.intake.positions] for name, values in columns.items()}
        return contents.of_patients(self.intake, in_order, slice(None))


def comparison(data: Any, study: Study, started: float, progress: Progress) -> Run:
    if study.metric not in (None, *LOSSES):
        advice = did_you_mean(str(study.metric), LOSSES)
        raise InputError(f"--metric cannot be {study.metric!r} with --treatment. {advice}")
    return conducted(_compared, data, study, started, progress)


def _metric(study: Study) -> str:
    return study.metric or next(iter(LOSSES))


def _compared(session: Session) -> Comparison:
    study, intake, cohort = session.study, session.intake, session.intake.cohort
    assert intake.arms
    endpoints = cohort.task.endpoints(cohort.y, intake.target)
    folds = folds_for(cohort, intake.arms, study.seed)
    fitter = Fitter(
        cohort, intake.arms, folds, study.effort, study.seed, session.executor, session.progress
    )
    limit = session.deadline.share(ENGINE_SHARE)
    effects = compare(fitter, endpoints, study.randomised, _metric(study), limit)
    found = _warnings(study, intake, effects) + shortfalls(
        fitter.trials, session.deadline.interrupted
    )
    intake = replace(intake, warnings=intake.warnings + found)
    model = _model(study, intake, effects)
    return Comparison(session.circumstances(study), intake, model, effects)


def _model(study: Study, intake: Intake, effects: Effects) -> Model:
    block = intake.block
    return Model(
        effects.task,
        intake.target,
        intake.roles.get("id"),
        block.schema,
        Scorer({TABLE: effects.form}, np.zeros(effects.task.width)),
        intake.missing,
        intake.decimal,
        Profile.of(block.x, block.levels, intake.in_file_order(block)),
        effects.uncertainty,
        study.coverage,
        Origin(),
        intake.files,
        records=intake.history.records if intake.history else None,
    )


def _warnings(study: Study, intake: Intake, effects: Effects) -> list[str]:
    found = []
    if (outside := 1 - effects.assignment.overlap.mean()) > MUCH_OUTSIDE:
        found.append(
            f"{outside:.0%} of the patients are of a kind that hardly ever got one of the "
            "treatments. Their effects are extrapolated, and the average's interval is wider for "
            "it. The report also gives the average without them."
        )
    cases = effects.averages[""].cases
    if cases is not None and cases[0].min() < SHARED_BY:
        found.append(
            f"An arm has under {SHARED_BY} patients with the event, so the interval is rough, and "
            "there is no ratio or E-value."
        )
    if not study.randomised:
        found += [
            f"{name!r} is in --subgroups but not among the baseline columns, so it is not adjusted "
            "for. If it bears on who was treated, add it to --features."
            for name in intake.strata
            if name not in intake.block.names
        ]
    return found
