"""What each file of a run folder holds."""

import io
import json
from typing import Any

import numpy as np

from prognos.arrays import Array, Ints, Mask
from prognos.assess.evidence import Evidence
from prognos.data.writing import csv_bytes
from prognos.deep.exploration import Explored
from prognos.discovery.loci import Loci
from prognos.engine import Result
from prognos.memory.hints import Hints, hints_bytes
from prognos.model.file import FILE_NAME, model_bytes
from prognos.model.model import Model
from prognos.model.scores import polygenic_weights
from prognos.run.intake import Intake
from prognos.run.recipe import WARM_START
from prognos.run.searches import every_trial
from prognos.search.description import described
from prognos.search.ledger import Ledger
from prognos.tasks import Task


def public(model: Model, summary: dict[str, Any], study: str | None) -> dict[str, bytes]:
    files = {FILE_NAME: model_bytes(model), "summary.json": _json(summary)}
    if model.variants:
        files["polygenic.tsv"] = csv_bytes(polygenic_weights(model), "\t")
    return files | ({"study.toml": study.encode()} if study else {})


def private(
    intake: Intake, evidence: Evidence, result: Result | None, loci: Loci | None
) -> dict[str, bytes]:
    """The files that have a row for each patient."""
    task, place = evidence.task, np.full(len(intake.cohort), -1)
    place[evidence.rows] = np.arange(len(evidence.rows))
    scored = place[intake.positions] >= 0
    place = place[intake.positions][scored]
    columns = task.observed(evidence.y[place]) | task.columns(
        task.respond(evidence.scores[:, place])
    )
    files = {}
    if result:
        sizes = [len(fold.test) for fold in result.ledger.folds]
        fold = np.repeat(np.arange(len(sizes)), sizes)
        columns, files = (
            {"fold": fold[place] + 1, **columns},
            _ledger(result.ledger, task, fold, place),
        )
    if loci and loci.screen.genome.wide:
        files["private/associations.tsv"] = csv_bytes(loci.table(), "\t")
    return of_patients(intake, columns, scored) | files


def of_patients(
    intake: Intake, columns: dict[str, Array], scored: Mask | slice
) -> dict[str, bytes]:
    """The held-out predictions of the rows that were `scored`, and any samples left unmatched."""
    labels = {
        f"{name} (id)" if name in columns else name: values[scored]
        for name, values in intake.labels.items()
    }
    files = {"private/predictions.csv": csv_bytes(labels | columns)}
    if intake.unmatched:
        pairs = np.array(
            [(each, where) for where, ids in intake.unmatched.items() for each in ids], object
        )
        files["private/unmatched.csv"] = csv_bytes({"sample": pairs[:, 0], "is": pairs[:, 1]})
    return files


def _ledger(ledger: Ledger, task: Task, fold: Ints, place: Ints) -> dict[str, bytes]:
    arrays: dict[str, Any] = {"fold": fold, "position": place}
    arrays |= {f"trial_{i}": t.scores for i, t in enumerate(ledger.trials) if t.scores is not None}
    scores = io.BytesIO()
    np.savez(scores, **arrays)
    trials = [
        {
            "name": trial.pipeline.name,
            "block": trial.pipeline.block,
            "steps": [described(step) for step in trial.pipeline.steps],
            "learner": described(trial.pipeline.learner),
            "loss": trial.pipeline.loss or trial.pipeline.learner.loss or task.loss,
            "points": trial.pipeline.learner.points(),
            "status": trial.status,
            "seconds": trial.seconds,
            "error": trial.error,
        }
        for trial in ledger.trials
    ]
    return {
        "private/ledger.npz": scores.getvalue(),
        "private/ledger.json": _json(trials),
    }


def of_deep_search(hints: Hints, explored: dict[str, Explored]) -> dict[str, bytes]:
    trials = ",\n".join(json.dumps(each) for each in every_trial(explored))
    return {WARM_START: hints_bytes(hints), "private/search.json": f"[{trials}]\n".encode()}


def _json(value: object) -> bytes:
    return (json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n").encode()
