"""The results as plain data, for programs and for the report. It holds no patient's row."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np

from prognos.assess.intervals import Estimate
from prognos.assess.subsets import within
from prognos.data.columns import SHARED_BY
from prognos.engine import Result
from prognos.errors import counted
from prognos.explain.hazard_ratios import hazard_ratios
from prognos.run.intake import Intake
from prognos.study import Study


def summarise(
    study: Study, intake: Intake, result: Result, features: dict[str, float], seconds: float
) -> dict[str, Any]:
    cohort, assessment = intake.cohort, result.assessment
    return {
        "task": cohort.task.name,
        "target": intake.target,
        "outcome": cohort.task.describe(cohort.y[intake.positions]),
        "n_rows": len(intake.positions),
        "n_groups": int(cohort.groups.max()) + 1,
        "n_features": len(intake.block.names),
        "n_trials": sum(trial.status != "out of time" for trial in result.ledger.trials),
        "seconds": round(seconds, 2),
        "metric": result.plan.metric,
        "estimate": _plain(assessment.model),
        "baselines": {name: _plain(each) for name, each in assessment.baselines.items()},
        "gains": {name: _plain(each) for name, each in assessment.gains.items()},
        "features": [{"name": name, "importance": value} for name, value in features.items()],
        "hazard_ratios": [
            asdict(each)
            for each in hazard_ratios(cohort, intake.block, intake.predictors, list(features))
        ],
        "sites": _sites(intake, result),
        "leaderboard": leaderboard(result, intake),
        "calibration": {
            "scale": float(result.blend.weights.sum()),
            "shift": result.blend.shift.tolist(),
            "quilted": result.candidates.quilted,
        },
        "validation": {
            "effort": study.effort,
            "folds": len(result.ledger.folds),
            "resamples": assessment.resamples,
            "seed": study.seed,
            **{role: intake.roles.get(role) for role in ("weight", "site", "order_by")},
            "n_scored": int(np.isin(intake.positions, result.ledger.rows).sum()),
        },
        "excluded": [{"column": name, "reason": why} for name, why in intake.excluded.items()],
        "notes": intake.notes,
        "warnings": intake.warnings + _search_warnings(result),
    }


def leaderboard(result: Result, intake: Intake) -> list[dict[str, Any]]:
    """Each trial's best point, best first. Being the best of a path, these scores flatter."""
    candidates, blend = result.candidates, result.blend
    weights = intake.cohort.weights[result.ledger.rows]
    metric = result.plan.metric
    metrics = [key for key, m in candidates.task.metrics.items() if not m.within or key == metric]
    points = [0, *blend.points.tolist()]
    shares = [max(0, 1 - blend.weights.sum()), *blend.weights.tolist()]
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


def _sites(intake: Intake, result: Result) -> list[dict[str, Any]]:
    """Each site's performance when it was left out. One with very few patients is not named."""
    cohort, scored = intake.cohort, result.ledger.rows
    if cohort.sites is None:
        return []
    sites, weights, found = cohort.sites[scored], cohort.weights[scored], []
    for site, name in enumerate(intake.sites):
        rows = np.flatnonzero(sites == site)
        if len(np.unique(cohort.groups[scored[rows]])) >= SHARED_BY:
            departures = result.assessment.departures
            estimates = within(result.candidates, departures, weights, rows, result.plan.seed)
            found.append({"name": name, "n_rows": len(rows), "estimate": _plain(estimates)})
    return found


def _plain(estimates: dict[str, Estimate]) -> dict[str, dict[str, float | None]]:
    return {name: asdict(estimate) for name, estimate in estimates.items()}


def _search_warnings(result: Result) -> list[str]:
    statuses = Counter(trial.status for trial in result.ledger.trials)
    warnings = []
    if (next(iter(result.assessment.model.values())).value or 0) > 0.999:
        warnings.append(
            "The outcome is predicted all but perfectly, which is rare in patients. Check that "
            "each leading predictor is truly known before the outcome."
        )
    if statuses["failed"]:
        failed = counted(statuses["failed"], "candidate")
        warnings.append(f"{failed} could not be fitted; the leaderboard says why.")
    if statuses["out of time"]:
        warnings.append(
            f"The budget ran out with {statuses['out of time']} of {statuses.total()} candidates "
            "unfinished. A larger --budget may give a better model."
        )
    return warnings
