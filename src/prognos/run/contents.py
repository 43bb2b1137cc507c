"""What each file of a run folder holds."""

import io
import json
from dataclasses import asdict
from typing import Any

import numpy as np

from prognos.data.writing import csv_bytes
from prognos.engine import Result
from prognos.model.file import FILE_NAME, model_bytes
from prognos.model.model import Model
from prognos.run.intake import Intake


def public(model: Model, summary: dict[str, Any], study: str) -> dict[str, bytes]:
    return {
        FILE_NAME: model_bytes(model),
        "summary.json": _json(summary),
        "study.toml": study.encode(),
    }


def report(summary: dict[str, Any], result: Result, intake: Intake) -> bytes:
    from prognos.report.page import page  # Only the report needs the plotting library.

    candidates, block = result.candidates, intake.block
    predicted = candidates.predictions(result.assessment.departures, pooled=True)
    weights = intake.cohort.weights[result.ledger.rows]
    charts = candidates.task.charts(predicted, candidates.y, weights)
    return page(summary, candidates.task, charts, block.describe(intake.predictors)).encode()


def private(intake: Intake, result: Result) -> dict[str, bytes]:
    """The files that have a row for each patient."""
    ledger, candidates = result.ledger, result.candidates
    place = np.full(len(intake.cohort), -1)
    place[ledger.rows] = np.arange(len(ledger.rows))
    scored = place[intake.positions] >= 0
    place = place[intake.positions][scored]
    fold = np.repeat(np.arange(len(ledger.folds)), [len(fold.test) for fold in ledger.folds])
    predicted = candidates.predictions(result.assessment.departures, pooled=False)
    columns = {"fold": fold[place] + 1, **candidates.task.observed(candidates.y[place])}
    columns |= candidates.task.columns(predicted[:, place])
    labels = {
        f"{name} (id)" if name in columns else name: values[scored]
        for name, values in intake.labels.items()
    }
    arrays: dict[str, Any] = {"fold": fold, "position": place}
    arrays |= {f"trial_{i}": t.scores for i, t in enumerate(ledger.trials) if t.scores is not None}
    scores = io.BytesIO()
    np.savez(scores, **arrays)
    trials = [
        {
            "name": trial.pipeline.name,
            "block": trial.pipeline.block,
            "steps": [_described(step) for step in trial.pipeline.steps],
            "learner": _described(trial.pipeline.learner),
            "loss": trial.pipeline.loss or trial.pipeline.learner.loss or candidates.task.loss,
            "points": trial.pipeline.learner.points(),
            "status": trial.status,
            "seconds": trial.seconds,
            "error": trial.error,
        }
        for trial in ledger.trials
    ]
    return {
        "private/predictions.csv": csv_bytes(labels | columns),
        "private/ledger.npz": scores.getvalue(),
        "private/ledger.json": _json(trials),
    }


def _described(part: Any) -> dict[str, Any]:
    return {"is": type(part).__name__, **asdict(part)}


def _json(value: object) -> bytes:
    return (json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n").encode()
