"""The winning pipeline as a script, in which each part is scikit-learn's nearest, or LightGBM's."""

import json
import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from prognos.data.columns import Category, Date
from prognos.errors import InputError
from prognos.model.export.equivalents import HOMES, Translator
from prognos.model.model import Model
from prognos.tasks import Competing, Survival

KEPT_APART, IGNORED = ("site", "group", "id"), ("entry", "weight", "batch", "order_by")


def script(model: Model) -> bytes:
    if not model.origin.winner:
        raise InputError(
            "This model records no single winning pipeline, so there is nothing to refit."
        )
    if isinstance(model.task, Competing) or model.variants or any(model.wanted.values()):
        raise InputError(
            "scikit-learn has nothing like this model's competing risks, or its further files. "
            "To refit it, run: prognos fit study.toml"
        )
    timed, winner = isinstance(model.task, Survival), json.loads(model.origin.winner)
    kinds = {name: model.schema.kind(name) for name in model.predictors}
    translator = Translator(
        model.task.risky and not timed, timed, model.schema.names, winner["rows"]
    )
    # With this many 0/1 columns for a category, none is a sum of the others.
    spreads = (len(k.levels) - 1 if isinstance(k, Category) else 1 for k in kinds.values())
    steps = translator.pipeline(winner, sum(min(each, 12) for each in spreads))
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["literal"] = repr  # Users' text appears only as Python's literals.
    values: dict[str, Any] = {
        "steps": steps,
        "formulas": translator.formulas(winner),
        "roles": (roles := winner["roles"]),
        "apart": next((roles[role] for role in KEPT_APART if role in roles), None),
        "ignored": [f"--{role.replace('_', '-')}" for role in IGNORED if role in roles],
        "decimal": model.decimal,
        "timed": timed,
        "classes": translator.classes,
        "censored": list(getattr(model.task, "censored", ())),
        "missing": [code for code in model.missing if "=" not in code],
        "categories": [name for name, kind in kinds.items() if isinstance(kind, Category)],
        "dates": [name for name, kind in kinds.items() if isinstance(kind, Date)],
        "numbers": [name for name, kind in kinds.items() if not isinstance(kind, Category)],
    }
    body = environment.get_template("refit.py.jinja").render(values)
    code = re.sub(r"""'(\\.|[^'\\\n])*'|"(\\.|[^"\\\n])*\"""", "", body)
    homes = HOMES | translator.borrowed
    used = {
        home: [n for n in names.split() if re.search(rf"\b{n}\b", code)]
        for home, names in homes.items()
    }
    imports = [f"from {home} import {', '.join(names)}" for home, names in used.items() if names]
    return body.replace("# imports", "\n".join(imports), 1).encode()
