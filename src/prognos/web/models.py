"""The API for using a finished study's model."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field
from pydantic_core import to_json

from prognos.arrays import Array
from prognos.data.table import Cells, Table
from prognos.data.writing import csv_bytes
from prognos.errors import InputError, did_you_mean
from prognos.model.export.to_html import MOST_FIELDS, described_field, described_outputs
from prognos.model.file import load
from prognos.model.model import Model
from prognos.web.questions import options_of
from prognos.web.store import Question, Store

Value = float | int | bool | Annotated[str, Field(max_length=100_000)] | None
BESIDE = ("omics", "genotypes", "events", "horizons", "coverage", "sheet")
MOST_PATIENTS, FEW_CELLS = 1000, 200


class Patients(BaseModel, extra="forbid"):
    patients: Annotated[list[dict[str, Value]], Field(min_length=1, max_length=MOST_PATIENTS)]
    """Each has every column that the model reads. A missing value is null."""
    explain: bool = False


class Predictions(BaseModel):
    predictions: list[dict[str, Value]]
    explanations: list[dict[str, Value | dict[str, float]]] = []
    warnings: list[str]


def routes(store: Store) -> APIRouter:
    api, loaded = APIRouter(prefix="/runs/{id}", tags=["models"]), lru_cache(4)(load)

    @api.get("/schema")
    def schema(id: str) -> dict[str, Any]:
        """The columns that the model reads, and what it gives."""
        model = loaded(store.result(id))
        needs = [
            name
            for name, own in (
                ("omics", model.files),
                ("genotypes", model.variants),
                ("events", model.records),
            )
            if own
        ]
        needs += [medium.assay for medium in model.media]
        typed = not needs and len(model.predictors) <= MOST_FIELDS
        return {
            "target": model.target,
            "risky": model.task.risky,
            "outputs": described_outputs(model),
            "coverage": model.coverage,
            "needs": needs,
            "fields": [described_field(model, name) for name in model.predictors] if typed else [],
        }

    @api.post("/predict", response_model=Predictions)
    async def predict(id: str, asked: Patients) -> Response:
        """Unknown columns, absent ones and values of the wrong kind are refused by name."""
        path, few = (
            store.result(id),
            not asked.explain and sum(map(len, asked.patients)) <= FEW_CELLS,
        )
        # Handing over to a thread takes about as long as one patient's prediction.
        found = (
            _predicted(loaded(path), asked, path)
            if few
            else await run_in_threadpool(lambda: _predicted(loaded(path), asked, path))
        )
        return Response(to_json(found, inf_nan_mode="null"), media_type="application/json")

    @api.post("/batch", response_class=Response)
    def batch(id: str, question: Question, explain: bool = False) -> Response:
        """Predictions for an uploaded table, as CSV. Any warnings are in `X-Warnings`, as JSON."""
        model, options, notes = loaded(store.result(id)), options_of(question, store), list[str]()
        if other := next((name for name in question.options if name not in BESIDE), None):
            raise InputError(f"A prediction has no option {other!r}. {did_you_mean(other, BESIDE)}")
        options = {
            name: options[name] for name in question.options if not (explain and name == "coverage")
        }
        table = model.table(store.file(question.cohort, question.table), options.pop("sheet", None))
        work = model.explanations if explain else model.columns
        content = csv_bytes(work(replace(table, confined=True), notes=notes, **options))
        said = to_json([each[:300] for each in notes[:10]], ensure_ascii=True).decode()
        return Response(content, media_type="text/csv", headers={"X-Warnings": said})

    return api


def _predicted(model: Model, asked: Patients, folder: Path) -> dict[str, Any]:
    table, notes = (
        replace(_table(model, asked.patients), folder=folder / "none", confined=True),
        list[str](),
    )
    found: dict[str, Any] = {
        "predictions": _rows(model.columns(table, notes=notes)),
        "warnings": notes,
    }
    return found | ({"explanations": _explained(model, table)} if asked.explain else {})


def _explained(model: Model, table: Table) -> list[dict[str, Any]]:
    """Contributions stand apart, since a predictor may be named like any other key."""
    found, names = [], [*model.predictors, *model.derived]
    for row in _rows(model.explanations(table, notes=[])):
        start = list(row).index("baseline") + 1
        shares = [row.pop(key) for key in list(row)[start : start + len(names)]]
        found.append(row | {"contributions": dict(zip(names, shares, strict=True))})
    return found


def _table(model: Model, patients: list[dict[str, Value]]) -> Table:
    names, known = (
        list(patients[0]),
        {*model.filed.names, str(model.id), *(m.name for m in model.media)},
    )
    if any(each.keys() != patients[0].keys() for each in patients):
        raise InputError("Every patient must have the same columns. A missing value is null.")
    known |= {name for medium in model.media for name in getattr(medium, "run", ())}
    if (unknown := next((name for name in names if name not in known), None)) is not None:
        raise InputError(
            f"The model has no column {unknown!r:.100}. {did_you_mean(unknown, known)}"
        )
    numbers, texts = np.full((len(patients), len(names)), np.nan), {}
    for column, name in enumerate(names):
        values = [each[name] for each in patients]
        if name != model.id and all(map(_is_number_or_gap, values)):
            numbers[:, column] = values
        else:
            given = np.array([value is not None for value in values])
            codes = np.where(given, np.cumsum(given) - 1, -1)
            texts[column] = Cells(codes, [value for value in values if value is not None])
    return Table("The request", names, numbers, texts, np.arange(1, len(patients) + 1))


def _rows(columns: dict[str, Array]) -> list[dict[str, Any]]:
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _is_number_or_gap(value: object) -> bool:
    if isinstance(value, bool):
        return False
    return value is None or (isinstance(value, int | float) and abs(value) < 1e300)
