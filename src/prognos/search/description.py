"""Pipelines in words, and as plain data."""

from collections.abc import Sequence
from dataclasses import MISSING, fields, is_dataclass
from inspect import signature
from typing import Any

from prognos.learners.borrowed import Loan
from prognos.search.pipeline import Pipeline
from prognos.steps.composite import Branches, Stack


def in_short(part: Any) -> str:
    """A step or a learner, without its settings."""
    match part:
        case Branches():
            return (
                "("
                + " + ".join(" > ".join(map(in_short, b)) or "as is" for b in part.branches)
                + ")"
            )
        case Stack():
            return f"scores of [{' > '.join(map(in_short, (*part.steps, part.learner)))}]"
    return part.loan.name if hasattr(part, "loan") else type(part).__name__


def operators(part: Any) -> int:
    """How many steps and learners are in a pipeline, or in a step."""
    match part:
        case Branches():
            return sum(operators(step) for branch in part.branches for step in branch)
        case Pipeline() | Stack():
            return sum(map(operators, part.steps)) + 1
    return 1


def described(part: Any) -> Any:
    """For JSON: the class under `is`, the settings, and those `changed` from defaults."""
    if isinstance(part, Loan):
        kind = type(part.estimator)
        return {"name": part.name, "class": f"{kind.__module__}.{kind.__name__}"}
    if not is_dataclass(part):
        return list(map(described, part)) if isinstance(part, tuple) else part
    shown = {each.name: described(getattr(part, each.name)) for each in fields(part) if each.repr}
    return {"is": type(part).__name__, **shown, "changed": _changed(part)}


def _changed(part: Any) -> dict[str, str]:
    if loan := getattr(part, "loan", None):
        usual = signature(type(loan.estimator)).parameters
        given = loan.estimator.get_params(deep=False) | dict(loan.settings)
        return {
            n: repr(v)
            for n, v in given.items()
            if n not in usual or repr(v) != repr(usual[n].default)
        }
    settings = ((each, getattr(part, each.name)) for each in fields(part))
    return {
        f.name: in_short(value) if is_dataclass(value) else str(value)
        for f, value in settings
        if f.default not in (MISSING, value)
    }


def as_winner(
    pipeline: Pipeline, point: int, rows: int, formulas: Sequence[str] = ()
) -> dict[str, Any]:
    return {
        "steps": described(pipeline.steps),
        "learner": described(pipeline.learner),
        "loss": pipeline.loss,
        "setting": pipeline.learner.points()[point],
        "rows": rows,
        "formulas": list(formulas),
    }
