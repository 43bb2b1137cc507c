"""A model as one page that calculates in the browser, and sends nothing anywhere."""

import base64
from dataclasses import fields
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from prognos.data.columns import FIRST_LEVEL, Category, Date
from prognos.data.dates import spell
from prognos.errors import InputError
from prognos.model.export.lowering import lowered
from prognos.model.model import Model
from prognos.model.trees import Trees
from prognos.model.uncertainty import EffectBounds, Instability
from prognos.tasks import Effect

MOST_FIELDS = 500


def calculator(model: Model) -> bytes:
    effect = isinstance(model.task, Effect)
    asked = model.predictors if effect else model.used  # The overlap may rest on the others.
    if len(asked) > MOST_FIELDS:
        raise InputError(
            f"This model reads {len(asked):,} columns, and a calculator has at most "
            f"{MOST_FIELDS} fields. Export it --to onnx, or fit it to fewer --features."
        )
    graph, outputs = lowered(model)
    task, results = (
        model.task,
        [{"name": name, **own} for name, own in described_outputs(model).items()],
    )
    program = {
        "operations": [[each.name, each.inputs, _packed(each.data)] for each in graph.operations],
        "outputs": {name: node.index for name, node in outputs.items()},
        "risky": task.risky,
        "width": len(model.schema.names),
    }
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    key, metric = next(iter(task.metrics.items()))
    return (
        environment.get_template("calculator.html")
        .render(
            model=model,
            inputs=[described_field(model, name) for name in asked],
            effect=effect,
            results=results,
            program=program,
            metric=metric.label,
            estimate=model.origin.estimate.get(key, [None]),
        )
        .encode()
    )


def described_outputs(model: Model) -> dict[str, dict[str, Any]]:
    """Each one's label, and the names of its bounds."""
    task, found = model.task, {}
    for name, label in task.labels_of_outputs.items():
        bounds = Instability.names(task, name) if task.risky else ("low", "high")
        bounds = EffectBounds.names(name) if isinstance(task, Effect) else bounds
        found[name] = {"label": label or model.target, "bounds": bounds}
    return found


def described_field(model: Model, name: str) -> dict[str, Any]:
    column, kind = model.schema.names.index(name), model.schema.kind(name)
    field: dict[str, Any] = {"name": name, "column": column, "role": kind.role, "hint": ""}
    if isinstance(kind, Category):
        return field | {"levels": list(enumerate(kind.shown, start=FIRST_LEVEL))}
    field["hint"] = "" if isinstance(kind, Date) else kind.unit
    if model.variants and column >= model.held:
        field["hint"] = f"copies of {model.variants.counted[column - model.held]}"
    if model.profile and np.isfinite(model.profile.low[column]):
        low, high = field["range"] = (
            float(model.profile.low[column]),
            float(model.profile.high[column]),
        )
        ends = map(spell, (low, high)) if isinstance(kind, Date) else (f"{low:.6g}", f"{high:.6g}")
        field["hint"] = f"{' to '.join(ends)} {field['hint']}"
    return field


def _packed(data: Any) -> Any:
    """Arrays as their little-endian bytes, with the name of JavaScript's type for them."""
    if isinstance(data, Trees):
        return {each.name: _packed(getattr(data, each.name)) for each in fields(data)}
    if not isinstance(data, np.ndarray):
        return data
    kind = data.dtype.name if data.dtype.kind == "f" else "int32"
    content = base64.b64encode(data.astype(np.dtype(kind).newbyteorder("<")).tobytes()).decode()
    return {"type": f"{kind.capitalize()}Array", "bytes": content, "width": data.shape[-1]}
