"""The columns that the study gives a role."""

from prognos.data.table import Table
from prognos.errors import InputError
from prognos.run.treatment import check_treatment
from prognos.study import Study

OUTCOME = ("target", "time", "event")
ROLES = (
    *OUTCOME,
    "treatment",
    "entry",
    "id",
    "group",
    "site",
    "batch",
    "weight",
    "order_by",
    "compare",
    "index",
    "landmark",
)
TIMED_TASKS = ("survival", "competing")


def named_columns(table: Table, study: Study) -> dict[str, int]:
    """By role. Where `--time` names two columns, the first is the `start`."""
    _check_outcome(study)
    check_treatment(study)
    named: dict[str, int] = {}
    for role in ROLES:
        if (name := getattr(study, role)) is None:
            continue
        option = role.replace("_", "-")
        start, name = span_of(table, name) if role == "time" else ("", name)
        if start:
            named["start"] = table.require(start, option)
        column = table.require(name, option)
        for other in (*OUTCOME, "treatment"):
            if named.get(other) == column:
                raise InputError(f"{table.place(column)} cannot be both --{other} and --{option}.")
        named[role] = column
    return named


def carried_over(
    table: Table, design: dict[str, str], named: dict[str, int], warnings: list[str]
) -> dict[str, int]:
    """The columns that have the roles which their namesakes had in training."""
    found = {role: table.find(name) for role, name in design.items() if role not in named}
    warnings += [
        f"Training had --{role} {design[role]}, and this table has no such column. If another "
        f"has that role, name it with --{role}, or the estimate may be too good."
        for role, column in found.items()
        if column is None
    ]
    return {role: column for role, column in found.items() if column is not None}


def span_of(table: Table, text: str) -> tuple[str, str]:
    """Any START, and the END. Names may hold commas too, so a column's must come before it."""
    if table.find(text) is not None or "," not in text:
        return "", text
    splits = [(text[:at].strip(), text[at + 1 :].strip()) for at, c in enumerate(text) if c == ","]
    return next((pair for pair in splits if table.find(pair[0]) is not None), splits[0])


def _check_outcome(study: Study) -> None:
    given = [
        name for name in ("time", "event", "entry", "censored", "horizons") if getattr(study, name)
    ]
    if study.task in TIMED_TASKS:
        given.append(f"task {study.task}")
    if not given:
        return
    if not (study.time and study.event):
        raise InputError(
            f"--{given[0]} is for the time to an event, which needs both --time (the length of "
            "follow-up) and --event (whether, or of what cause, it ended in the event)."
        )
    if study.task not in (None, *TIMED_TASKS):
        raise InputError(f"--task {study.task} does not go with --time and --event. Drop it.")
    for name in ("target", "positive"):
        if getattr(study, name) is not None:
            raise InputError(
                f"--{name} does not go with --time and --event, which are the outcome. Drop it; "
                "--censored says which values are not events."
            )
