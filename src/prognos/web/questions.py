"""From `Study` to a form, and from a filled form back to a study and its command."""

import shlex
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from prognos.errors import InputError
from prognos.study import RUNNING, Study
from prognos.web.store import Question, Store

FIXED = (*RUNNING, "report", "warm_start", "confined")
UNSAFE, BACKBONES = ("components",), ("image_model", "text_model")
"""These name code to import; and a folder anywhere, unless they are `none`."""


def form() -> list[dict[str, Any]]:
    """Each option that a request may give."""
    found = []
    for name, field in Study.model_fields.items():
        extra: Any = field.json_schema_extra
        kinds = (field.annotation, *get_args(field.annotation))
        choices = [c for kind in kinds if get_origin(kind) is Literal for c in get_args(kind)]
        choices += ["none"] * (name in BACKBONES)
        if name not in (*FIXED, *UNSAFE):
            about = {
                "name": name,
                "help": field.description,
                "default": field.default,
                "choices": choices,
            }
            found.append(about | extra | {"several": get_origin(field.annotation) is tuple})
    return found


def options_of(question: Question, store: Store) -> dict[str, Any]:
    """With a path in the cohort's folder for each file's name."""
    takes, options = {each["name"]: each["value"] for each in form()}, dict(question.options)
    for name, value in question.options.items():
        if name in (*FIXED, *UNSAFE) or (name in BACKBONES and value != "none"):
            raise InputError(f"The option {name!r} is only for the command line.")
        if takes.get(name) == "FILE":
            paths = [str(store.file(question.cohort, each)) for each in _listed(value)]
            options[name] = (
                paths if Study.model_fields[name].default == () else next(iter(paths), None)
            )
    return options | {"confined": True}


def study_of(question: Question, store: Store) -> tuple[Path, Study]:
    study = Study.checked(**options_of(question, store), knowledge=store.home / "knowledge.db")
    return store.file(question.cohort, question.table), study


def command(question: Question) -> str:
    """The same study, from the folder that holds its files."""
    words = [
        "prognos",
        *(("validate", "MODEL") if question.validates else ("fit",)),
        question.table,
    ]
    for name, value in question.options.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words += [f"--{'' if value else 'no-'}{flag}"] * (
                value != Study.model_fields[name].default
            )
            continue
        for each in map(str, _listed(value)):
            words += [f"--{flag}={each}"] if each.startswith("-") else [f"--{flag}", each]
    return shlex.join(words)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
