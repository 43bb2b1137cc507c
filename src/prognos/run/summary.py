"""The results as plain data, for programs and for the report. It holds no patient's row."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from prognos.arrays import how_many
from prognos.assess.assessment import Assessment
from prognos.assess.calibration import slope_and_intercept
from prognos.assess.evidence import Evidence
from prognos.assess.intervals import Estimate
from prognos.assess.reclassification import compare
from prognos.assess.subsets import subsets
from prognos.blocks.table import parameters
from prognos.clock import Deadline, OutOfTimeError
from prognos.engine import Result
from prognos.executor import Executor
from prognos.explain.costs import cost_curve
from prognos.explain.hazard_ratios import hazard_ratios
from prognos.explain.importance import importance
from prognos.explain.refits import Refitter
from prognos.model.model import Model
from prognos.model.uncertainty import Predicted
from prognos.run.intake import Intake
from prognos.run.record_summary import of_records
from prognos.search.ledger import counts, shortfalls
from prognos.search.portfolio import CONSTANT, COVARIATES, PLAIN_LINEAR
from prognos.study import Study

Summary = dict[str, Any]
MOST_ROWS = 5000
"""Of those on which intervals and sets are described."""
TOO_GOOD = (
    "The outcome is predicted all but perfectly, which is rare in patients. Check that each "
    "leading predictor is truly known before the outcome."
)


def of_intake(intake: Intake) -> Summary:
    """What any study says of its data."""
    cohort = intake.cohort
    return {
        "n_rows": len(intake.positions),
        "n_groups": int(cohort.groups.max()) + 1,
        "n_features": len(intake.predictors) + len(intake.media),
        "flow": {"set_aside": intake.flow, "copies": len(intake.positions) - len(cohort)},
        "excluded": [{"column": name, "reason": why} for name, why in intake.excluded.items()],
        "notes": intake.notes,
        "warnings": intake.warnings,
    }


def of_evidence(
    study: Study,
    intake: Intake,
    evidence: Evidence,
    assessment: Assessment,
    model: Model,
    executor: Executor,
    deadline: Deadline,
) -> Summary:
    """All that needs only held-out predictions, and so holds for a validation too."""
    cohort, task, rows = intake.cohort, evidence.task, evidence.rows
    features = importance(evidence, executor, deadline)
    by = {
        name: [asdict(each) for each in subsets(evidence, codes[rows], labels)]
        for name, (codes, labels) in intake.strata.items()
    }
    baselines = [
        name for name in (CONSTANT, PLAIN_LINEAR, COVARIATES) if name in assessment.baselines
    ]
    gains = assessment.gains.get(COVARIATES, {})
    over_covariates = {
        f"{key}_gain": gain for key, gain in gains.items() if not task.metrics[key].within
    }
    everyone = task.questions(
        task.respond(np.zeros((task.width, len(cohort)))), cohort.y, cohort.standing
    )
    return {
        "task": task.name,
        "target": intake.target,
        "outcome": task.describe(cohort.y[intake.positions])
        | {
            "rates": {name: q.rate for name, q in everyone.items() if q.weights.any()},
            "prevalence": study.prevalence,
        },
        **of_intake(intake),
        **counts(()),
        "metric": study.metric or task.loss_metric,
        "estimate": _plain(assessment.model | over_covariates),
        "baselines": {name: _plain(assessment.baselines[name]) for name in baselines},
        "gains": {name: _plain(assessment.gains[name]) for name in baselines},
        "calibration": {
            "outputs": {name: _calibration(evidence, name) for name in evidence.questions}
        },
        "uncertainty": coverage_of(evidence, model),
        "features": list(map(asdict, features)),
        "sites": by.pop(intake.roles["site"]) if "site" in intake.roles else [],
        "subgroups": by,
        "comparison": []
        if intake.score is None
        else list(map(asdict, compare(evidence, intake.score[rows]))),
        "costs": _costs(intake, study.seed, executor, deadline),
        **_records(intake, evidence, model, executor, deadline),
        "validation": {
            "external": True,
            "resamples": assessment.resamples,
            "seed": study.seed,
            **{
                role: intake.roles.get(role)
                for role in ("weight", "site", "order_by", "compare", "batch")
            },
            "batches_held_out": cohort.sites is not None and "site" not in intake.roles,
            "adjust": [intake.block.names[j] for j in cohort.about.covariates],
            "ancestry": cohort.genome_wide,
            "n_scored": int(np.isin(intake.positions, rows).sum()),
        },
    }


def of_search(
    summary: Summary, study: Study, intake: Intake, result: Result, interrupted: bool
) -> Summary:
    cohort, blend, scored = intake.cohort, result.blend, result.ledger.rows
    leading = [
        each["name"] for each in summary["features"] if each["name"] not in cohort.about.media
    ]
    scores = np.add(result.candidates.null, result.assessment.departures, dtype=float)
    count = parameters(intake.block.levels)
    perfect = (next(iter(result.assessment.model.values())).value or 0) > 0.999
    warnings = [TOO_GOOD] * perfect + shortfalls(result.ledger.trials, interrupted)
    return summary | {
        **counts(result.ledger.trials),
        "leaderboard": leaderboard(result, intake),
        "hazard_ratios": list(
            map(asdict, hazard_ratios(cohort, intake.block, intake.predictors, leading))
        ),
        "sample_size": {
            "parameters": count,
            "needed": cohort.task.needed(
                count, scores, result.candidates.y, cohort.weights[scored]
            ),
        },
        "calibration": summary["calibration"]
        | {
            "scale": float(blend.weights.sum()),
            "shift": blend.shift.tolist(),
            "quilted": result.candidates.quilted,
            "stepwise": bool(result.candidates.phases),
        },
        "validation": summary["validation"]
        | {
            "external": False,
            "effort": study.effort,
            "sealed": bool(study.seal),
            "folds": len(result.ledger.folds),
            "blended": result.plan.blended,
        },
        "warnings": summary["warnings"] + warnings,
    }


def _calibration(evidence: Evidence, name: str) -> dict[str, Any]:
    slope, intercept = slope_and_intercept(
        evidence.questions[name], evidence.groups, evidence.task.risky
    )
    return _plain({"slope": slope, "intercept": intercept})


def coverage_of(evidence: Evidence, model: Model) -> dict[str, Any]:
    """How the model's conformal columns behave on the held-out predictions."""
    if not model.uncertainty:
        return {}
    task, rows = (
        evidence.task,
        np.arange(0, len(evidence.rows), 1 + len(evidence.rows) // MOST_ROWS),
    )
    x = evidence.table.x
    if model.schema.names == evidence.table.names:
        x = x[evidence.rows[rows]]
    else:
        places = {name: column for column, name in enumerate(evidence.table.names)}
        x = x[np.ix_(evidence.rows[rows], np.array([places[name] for name in model.schema.names]))]
    scores, aim = evidence.scores[:, rows], model.coverage
    predicted = Predicted(task, x, scores, task.respond(scores), aim)
    figures: dict[str, Any] = model.uncertainty[0].checked(
        predicted, evidence.y[rows], evidence.weights[rows]
    )
    error = np.sqrt(aim * (1 - aim) / how_many(evidence.groups[rows]))
    known = {
        k: None if isinstance(v, float) and not np.isfinite(v) else v for k, v in figures.items()
    }
    return {
        "coverage": aim,
        **known,
        "too_narrow": bool(figures["covered"] < aim - 0.05 - 2 * error),
    }


def _records(
    intake: Intake, evidence: Evidence, model: Model, executor: Executor, deadline: Deadline
) -> Summary:
    if not (history := intake.history):
        return {}
    assert model.records
    priced = not intake.tests.keys().isdisjoint(model.records.tests)
    own = replace(model.records, catalogue=history.records.catalogue)
    return {
        "records": of_records(replace(history, records=own), evidence, priced, executor, deadline)
    }


def _costs(
    intake: Intake, seed: int, executor: Executor, deadline: Deadline
) -> list[dict[str, Any]]:
    names = set(intake.block.names)
    if tests := {name: test for name, test in intake.tests.items() if names >= set(test.columns)}:
        with suppress(OutOfTimeError):
            return list(
                map(
                    asdict,
                    cost_curve(Refitter.of(intake.cohort, seed, deadline), tests, executor),
                )
            )
    return []


def leaderboard(result: Result, intake: Intake) -> list[dict[str, Any]]:
    """Each trial's best point, best first. Being the best of a path, these scores flatter."""
    candidates, blend = result.candidates, result.blend
    weights = intake.cohort.weights[result.ledger.rows]
    metric = result.plan.metric
    metrics = [key for key, m in candidates.task.metrics.items() if not m.within or key == metric]
    points = [0, *blend.points.tolist()]
    shares = [max(0, 1 - float(blend.weights.sum())), *blend.weights.tolist()]
    paths = [np.zeros_like(candidates.null)[None], *candidates.paths]
    rows: list[dict[str, Any]] = []
    for trial, path, point, share in zip(result.ledger.done, paths, points, shares, strict=True):
        values = candidates.measure(path[point], weights, metrics).tolist()
        rows.append(
            {
                "name": trial.pipeline.name,
                "status": trial.status,
                "setting": trial.pipeline.learner.points()[point],
                "weight": float(share),
                "seconds": round(trial.seconds, 3),
                "scores": {
                    m: None if np.isnan(v) else v for m, v in zip(metrics, values, strict=True)
                },
            }
        )
    rows.sort(key=lambda row: -candidates.task.metrics[metric].sign * (row["scores"][metric] or 0))
    return rows + [
        {"name": trial.pipeline.name, "status": trial.status, "error": trial.error}
        for trial in result.ledger.trials
        if trial.status != "done"
    ]


def _plain(estimates: dict[str, Estimate]) -> dict[str, dict[str, float | None]]:
    return {name: asdict(estimate) for name, estimate in estimates.items()}
