"""The plan for a cohort: which of the portfolio's pipelines suit its shape, on how many folds."""

import tomllib
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from prognos.arrays import Ints
from prognos.cohort import Cohort
from prognos.learners import LEARNERS
from prognos.search.pipeline import Pipeline
from prognos.steps import STEPS

Batch = tuple[Pipeline, ...]
"""Pipelines whose first steps are the same, and so are fitted once for them all."""

CONSTANT, PLAIN_LINEAR = "constant", "plain linear"
FILES = ("common", "clinical", "timed", "wide", "light", "printable")


@dataclass(frozen=True)
class Plan:
    batches: tuple[Batch, ...]
    """Most worthwhile first. The first holds the constant model alone."""
    folds: int
    resamples: int
    metric: str
    seed: int
    blended: bool = True
    """Whether the model may be a blend of pipelines, and not just the best one."""

    def among(self, names: Collection[str]) -> "Plan":
        batches = (tuple(p for p in batch if p.name in names) for batch in self.batches)
        return replace(self, batches=tuple(filter(None, batches)))


def plan(
    cohort: Cohort, rows: Ints, effort: str, metric: str | None, seed: int, menu: str = "full"
) -> Plan:
    """The `menu` is `full`, `light`, `plain`, `printable`, or one kind of printable model."""
    batches = []
    for block in cohort.blocks:
        shape: dict[str, Any] = _shape(cohort, block, rows) | {"effort": effort, "menu": menu}
        listed = [
            b for file in map(_portfolio, FILES) if _applies(file, shape) for b in file["batch"]
        ]
        for batch in listed:
            if _applies(batch, shape):
                entries = [entry for entry in batch["pipeline"] if _applies(entry, shape)]
                batches.append(tuple(_pipeline(block, batch, entry, shape) for entry in entries))
    settings = _settings(_portfolio("common")["validation"], shape)
    return Plan(
        tuple(filter(None, batches)),
        min(settings["folds"], shape["groups"]),
        settings["resamples"],
        metric or cohort.task.loss_metric,
        seed,
        settings["blended"],
    )


@cache
def _portfolio(name: str) -> dict[str, Any]:
    return tomllib.loads(
        files(__package__).joinpath("portfolios", f"{name}.toml").read_text("utf-8")
    )


def _shape(cohort: Cohort, block: str, rows: Ints) -> dict[str, Any]:
    levels = cohort.blocks[block].levels
    columns = int(np.clip(levels - 2, 1, 24).sum())
    return {
        "rows": len(rows),
        "groups": len(np.unique(cohort.groups[rows])),
        "columns": columns,
        **cohort.task.shape,
        "work": len(rows) * columns * cohort.task.shape["scores"],
        "missing": float(np.isnan(cohort.blocks[block].read(rows[:: 1 + len(rows) // 500])).mean()),
        "sites": cohort.sites is not None,
        "wide": columns > 500 or columns > max(100, len(rows)),
    }


def _applies(entry: dict[str, Any], shape: dict[str, Any]) -> bool:
    """Whether every condition holds. A pair of numbers is a half-open range, and words a choice."""

    def holds(value: Any, wanted: Any) -> bool:
        if not isinstance(wanted, list):
            return bool(value == wanted)
        return value in wanted if isinstance(value, str) else wanted[0] <= value < wanted[1]

    return all(holds(shape[name], wanted) for name, wanted in entry.get("when", {}).items())


def _settings(entry: dict[str, Any], shape: dict[str, Any]) -> dict[str, Any]:
    """An entry's own settings, overruled in turn by each of its `cases` that applies."""
    cases = [case for case in entry.get("cases", []) if _applies(case, shape)]
    merged = {name: value for part in (entry, *cases) for name, value in part.items()}
    return {name: value for name, value in merged.items() if name not in ("when", "cases")}


def _pipeline(
    block: str, batch: dict[str, Any], entry: dict[str, Any], shape: dict[str, Any]
) -> Pipeline:
    settings = _settings(entry, shape)
    listed = [dict(step) for step in (*batch.get("steps", []), *settings.pop("steps", []))]
    steps = tuple(STEPS[step.pop("step")](**step) for step in listed)
    name, learner = settings.pop("name"), LEARNERS[settings.pop("learner")]
    loss = settings.pop("loss", None)
    return Pipeline(name, block, steps, learner(**settings), loss)
