"""A fitted model meets another cohort: validating it there, and updating it."""

import os
import time
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from prognos.assess.drift import drift
from prognos.assess.evidence import Evidence
from prognos.assess.external import assess_as_it_is
from prognos.blocks.table import TABLE
from prognos.cohort import Cohort, effective_size
from prognos.engine import Progress, learn, silent
from prognos.errors import InputError
from prognos.learners.earlier import Earlier
from prognos.model.file import FILE_NAME, load
from prognos.model.model import Model
from prognos.model.profile import Origin
from prognos.run.analysis import Prediction
from prognos.run.base import Run
from prognos.run.finishing import finished
from prognos.run.session import ENGINE_SHARE, Session, conducted
from prognos.run.summary import coverage_of
from prognos.search.pipeline import Pipeline
from prognos.search.portfolio import CONSTANT, PLAIN_LINEAR, Plan, plan
from prognos.study import SETTLED, Study
from prognos.tasks import Competing, Effect, Survival

Stored = Model | str | os.PathLike[str]
EARLIER = "earlier model"
MOST_PIPELINES = 6


def validate(model: Stored, table: Any, **options: Any) -> Run:
    """How the model does on another cohort, and how that cohort differs. The model is not changed.

    The outcome's columns are named as in training, unless options say otherwise.
    """
    return validation(*settled(model, options), table, time.monotonic()).warned()


def update(model: Stored, table: Any, **options: Any) -> Run:
    """The model recalibrated to another cohort, or refitted to it, whichever validates better."""
    return updating(*settled(model, options), table, time.monotonic()).warned()


def settled(stored: Stored, options: dict[str, Any], trust: bool = False) -> tuple[Model, Study]:
    """The model, and the study of its outcome in another cohort."""
    model = stored if isinstance(stored, Model) else load(stored, trust)
    if isinstance(model.task, Effect):
        raise InputError(
            "A model of treatment effects cannot be validated or updated as a prediction can. Run "
            "prognos fit with --treatment on this cohort, and compare the effects."
        )
    if fixed := [name for name in SETTLED if options.get(name) not in (None, False, (), [], "")]:
        raise InputError(f"--{fixed[0].replace('_', '-')} is settled by the model. Drop it.")
    known: dict[str, Any] = {
        "coverage": model.coverage,
        **(model.origin.roles or {"target": None if model.records else model.target}),
    }
    if model.records or any(options.get(name) is not None for name in ("omics", "genotypes")):
        known["id"] = model.id
    if known.get("target"):
        known["task"] = "multiclass" if model.task.risky else "regression"
    elif known.get("task") == "competing":  # The other cohort may lack a cause.
        del known["task"]
    if isinstance(model.task, Competing) and model.task.censored == ("0",):
        known.setdefault("censored", "0")  # Or, were no one censored, 1 and 2 would be misread.
    if model.records and model.records.schedule.every and isinstance(model.task, Survival):
        known["horizons"] = model.task.horizons
    study = Study.checked(
        **known | {name: value for name, value in options.items() if value is not None}
    )
    if study.effort == "thorough":
        raise InputError("--effort thorough is for a new model. Run prognos fit on this cohort.")
    if study.out and not isinstance(stored, Model):
        home = Path(stored).expanduser().resolve()
        if study.out.expanduser().resolve() / FILE_NAME in (home, home / FILE_NAME):
            raise InputError(f"{study.out} holds the model itself. Choose another --out.")
    return model, study


def validation(
    model: Model, study: Study, data: Any, started: float, progress: Progress = silent
) -> Run:
    return conducted(partial(_validated, model), data, study, started, progress, model)


def _validated(model: Model, session: Session) -> Run:
    session.progress("estimating performance", 0.5)
    evidence, assessment = assess_as_it_is(
        model, session.intake.cohort, session.study.seed, session.executor, session.deadline
    )
    intake, findings = replace(session.intake, cohort=evidence.cohort), _changes(model, evidence)
    circumstances = session.circumstances(None)
    return Prediction(circumstances, intake, model, evidence, assessment, None, findings)


def updating(
    model: Model, study: Study, data: Any, started: float, progress: Progress = silent
) -> Run:
    return conducted(partial(_updated, model), data, study, started, progress, model)


def _updated(model: Model, session: Session) -> Run:
    study, intake, executor = session.study, session.intake, session.executor
    deadline, progress = session.deadline, session.progress
    cohort, rows, limit = (
        intake.cohort,
        np.arange(len(intake.cohort)),
        deadline.share(ENGINE_SHARE),
    )
    before, as_it_is = assess_as_it_is(model, cohort, study.seed, executor, limit.share(0.1))
    results = {
        way: learn(cohort, rows, chosen, executor, limit.share(share), progress)
        for (way, chosen), share in zip(
            _plans(model, cohort, study).items(), (0.3, 1), strict=False
        )
    }
    key = study.metric or cohort.task.loss_metric
    estimates = {way: each.assessment.model[key] for way, each in results.items()}
    way = max(results, key=lambda way: cohort.task.metrics[key].sign * (estimates[way].value or 0))
    result, evidence = results[way], results[way].evidence(cohort)
    updated = finished(study, intake, result, evidence, executor, deadline)
    updated = replace(
        updated, id=updated.id or model.id, origin=_heir(updated.origin, model.origin)
    )
    gain = evidence.jury().gain(
        key, cohort.task.respond(evidence.scores), before.predicted[:, evidence.rows]
    )
    too_narrow = bool(coverage_of(before, model).get("too_narrow"))
    findings = _changes(model, before) | {
        "update": {
            "method": way,
            "needed": (gain.low or 0) > 0 or too_narrow,
            "too_narrow": too_narrow,
            "metric": key,
            "gain": asdict(gain),
            "options": {
                name: asdict(e)
                for name, e in ({"unchanged": as_it_is.model[key]} | estimates).items()
            },
        }
    }
    found = evidence, result.assessment, result, findings
    return Prediction(session.circumstances(None), intake, updated, *found)


def _heir(new: Origin, old: Origin) -> Origin:
    """The earlier pipelines are still where a later update should start."""
    return replace(
        new,
        pipelines=tuple(dict.fromkeys(new.pipelines + old.pipelines)),
        printed_as=old.printed_as if new.printed_as == EARLIER else new.printed_as,
        design=old.design | new.design,
        signature=old.signature,
        winner=new.winner or old.winner,
    )


def _plans(model: Model, cohort: Cohort, study: Study) -> dict[str, Plan]:
    """The earlier model is a candidate in both: its patients cannot be fitted to again."""
    menu = model.origin.printed_as or "full"
    whole = plan(cohort, np.arange(len(cohort)), study.effort, study.metric, study.seed, menu)
    offered = [pipeline.name for batch in whole.batches for pipeline in batch]
    best = [name for name in model.origin.pipelines if name in offered][:MOST_PIPELINES] or offered
    constant, *batches = whole.among([CONSTANT, PLAIN_LINEAR, *best]).batches
    earlier = (Pipeline(EARLIER, TABLE, (), Earlier(model.form)),)
    plans = {"recalibrated": replace(whole, batches=(constant, earlier), scan=0)}
    # A signature of counts reads every feature for the depth, and a refit would use them all.
    if not (
        model.origin.signature and any(p.assay == "counts" for p in cohort.about.parts.values())
    ):
        plans["refitted"] = replace(whole, batches=(constant, earlier, *batches))
    return plans


def _changes(model: Model, evidence: Evidence) -> dict[str, Any]:
    """What was expected in training, and how this cohort differs from that one."""
    expected = {
        key: dict(zip(("value", "low", "high"), each, strict=True))
        for key, each in model.origin.estimate.items()
    }
    # The overall metrics run to the last horizon, so with other horizons they are other metrics.
    comparable = list(evidence.task.metrics) == list(expected)
    found: dict[str, Any] = {"development": expected if comparable else {}}
    if model.profile and (model.profile.order < model.held).any():
        patients = effective_size(evidence.groups, np.ones(len(evidence.groups)))
        found["drift"] = asdict(drift(model.profile, evidence.table, patients))
    return found
