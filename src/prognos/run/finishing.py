"""From the engine's result to the model that users get, with its profile and its uncertainty."""

import json
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from prognos.assess.conformal import CONFORMAL
from prognos.assess.evidence import Evidence
from prognos.assess.instability import instability
from prognos.clock import Deadline
from prognos.engine import Result, learn
from prognos.executor import Executor
from prognos.learners.earlier import Earlier
from prognos.model.model import Model
from prognos.model.profile import Origin, Profile, once_each
from prognos.model.uncertainty import Uncertainty
from prognos.records.sensing import priced
from prognos.records.stored import Records
from prognos.run.intake import Intake
from prognos.run.restricted import menu_of
from prognos.search.description import as_winner
from prognos.search.portfolio import plan
from prognos.steps.gate import MOST_COLUMNS
from prognos.study import Study
from prognos.tasks.metrics import mean


def finished(
    study: Study,
    intake: Intake,
    result: Result,
    evidence: Evidence,
    executor: Executor,
    deadline: Deadline,
) -> Model:
    task, block, genome = intake.cohort.task, intake.block, intake.cohort.genome
    uncertainty = [CONFORMAL[task.conformal](evidence, study.coverage, executor, deadline)]
    if task.risky:
        uncertainty += _instability(evidence, executor)
    model = Model(
        task,
        intake.target,
        intake.roles.get("id"),
        block.schema,
        result.scorer,
        intake.missing,
        intake.decimal,
        None,
        tuple(uncertainty),
        study.coverage,
        _origin(study, intake, result, evidence),
        intake.files,
        genome.variants if genome and block.held < len(block.names) else None,
        _records(intake, evidence),
        intake.media,
    )
    # A signature asks for no other column, and a model of very many need not describe them all.
    vast = block.held > MOST_COLUMNS and not (model.variants or model.media)
    if study.max_features or study.pick or vast:
        used = np.sort(evidence.relied_on())
        if 0 < len(used) < len(block.names):
            block = block.with_columns(used)
            model = model.narrowed(used, block.schema)
    order = intake.in_file_order(block)
    plain = block.held - len(intake.cohort.about.derived)
    profile = Profile.of(
        once_each(block.x[:, :plain], intake.cohort.groups), block.levels[:plain], order
    )
    if model.media:
        profile = profile.with_media(block.held - plain)
    if genome and block.held < len(block.names):
        profile = profile.with_variants(
            genome.means, 1 - genome.tallies[0] / genome.tallies[0].max(), order
        )
    return replace(model, profile=profile)


def _records(intake: Intake, evidence: Evidence) -> Records | None:
    if not intake.history:
        return None
    records, width = intake.history.records, len(intake.block.names)
    measured, end = records.catalogue.measured, intake.block.held
    prices = {
        name: (test.cost, np.array(own))
        for name, test in intake.tests.items()
        if (own := [measured[each] for each in test.columns if each in measured])
    }
    reliance = evidence.scorer.as_form(width).reliance(np.ones(evidence.task.width))
    spread = float(evidence.questions[evidence.task.leading[0]].predicted.std())
    return priced(records, prices, reliance[end - len(records.catalogue.names) : end], spread)


def _instability(evidence: Evidence, executor: Executor) -> list[Uncertainty]:
    """Folds that go forward in time, or are only two, are no jackknife. Light ones stand in."""
    folded = evidence
    if evidence.cohort.times is not None or len(evidence.parts) < 3:
        cohort, rows = (
            replace(evidence.cohort, times=None, sites=None),
            np.arange(len(evidence.cohort)),
        )
        light = plan(cohort, rows, "quick", None, evidence.seed, "light")
        folded = learn(cohort, rows, light, executor, Deadline()).evidence(cohort)
    parts = [(scorer, folded.rows[places]) for scorer, places in folded.parts]
    return [instability(evidence, parts, executor)]


def _origin(study: Study, intake: Intake, result: Result, evidence: Evidence) -> Origin:
    roles = {
        role: value
        for role in ("target", "time", "event", "entry", "task", "horizon_unit", "time_unit")
        if (value := getattr(study, role))
    }
    weights = dict(
        zip((t.pipeline.name for t in result.ledger.done[1:]), result.blend.weights, strict=True)
    )
    used = sorted((name for name in weights if weights[name] > 0), key=lambda name: -weights[name])
    signature = menu_of(study) == "signature"
    return Origin(
        roles | ({"censored": ",".join(study.censored)} if study.censored else {}),
        tuple(used),
        {key: astuple(each) for key, each in result.assessment.model.items()},
        {
            name: float(mean(q.predicted, evidence.weights))
            for name, q in evidence.questions.items()
        },
        used[0] if used and not (result.plan.blended or signature) else None,
        {role: name for role, name in intake.roles.items() if role in ("group", "batch")},
        signature,
        json.dumps(winner | {"roles": intake.roles}) if (winner := _winner(result)) else "",
    )


def _winner(result: Result) -> dict[str, Any]:
    """A deep search's, or else the pipeline with the most weight."""
    for explored in (each for each in result.explored.values() if each.winner):
        return explored.described
    blend = result.blend
    if not blend.weights.any():
        return {}
    pipeline = result.ledger.done[1 + (trial := int(blend.weights.argmax()))].pipeline
    described = as_winner(pipeline, blend.points[trial], len(result.ledger.whole.train))
    return {} if isinstance(pipeline.learner, Earlier) else described
