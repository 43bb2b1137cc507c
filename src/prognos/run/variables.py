"""Which options are about the table's columns, and which about the variables of the events."""

from contextlib import suppress
from typing import Any

import numpy as np

from prognos.arrays import Mask
from prognos.data.events.batches import BIRTH, Variable, key_of
from prognos.data.events.log import Log
from prognos.data.identifiers import KIND_OF, PATIENT_ID, PERSONAL, words
from prognos.data.table import Table
from prognos.durations import DATES
from prognos.errors import InputError
from prognos.records.stored import Schedule
from prognos.study import Study


def options_apart(
    study: Study, table: Table, log: Log, schedule: Schedule, id: str, roles: list[str]
) -> tuple[Study, tuple[str, ...], Mask | None]:
    """The study as it bears on the table; the variables that are barred; and any only allowed."""
    of_table: dict[str, Any] = {}
    of_events: dict[str, list[str]] = {}
    for option in "features", "ignore", "keep":
        entries = getattr(study, option)
        items = [
            i
            for e in entries
            for i in ([e] if _is_whole(e, table, log) else e.split(","))
            if i.strip()
        ]
        of_events[option] = [item for item in items if log.named(item).any()]
        of_table[option] = [i for i in items if i not in of_events[option] or _in_table(i, table)]
    of_table["features"] = of_table["features"] or [id] * bool(study.features)
    planned = bool(study.treatment and schedule.every)
    spared = [schedule.marker, *of_events["keep"], *[study.treatment] * planned]
    barred = [name for name in roles if name not in spared and log.named(name).any()]
    listed = [each for each in of_events["features"] if each.strip() != "*"]
    personal = {v.parent or v.key for v in log.variables if _is_personal(v)}
    barred += sorted(personal - set(map(key_of, of_events["keep"])))
    own = of_table | {
        "id": id,
        "events": study.events or (None,),
        "horizons": (),
        "index": schedule.index or None,
        "landmark": schedule.landmark if isinstance(schedule.landmark, str) else None,
        "time_unit": study.time_unit or (log.unit if log.unit not in ("", DATES) else None),
    }
    if schedule.marker:
        own |= {"target": None, "task": None, "positive": None}
    if planned:
        own |= {"treatment": None, "control": None, "better": None, "randomised": False}
    elif study.treatment and study.features and not of_events["features"]:
        raise InputError(
            "--features names no variable of the events. Add those that were known before "
            "treatment began; or '*', if the landmark comes before it."
        )
    # Whatever guided a dose must be adjusted for, so plans read every variable.
    named = [log.named(each) for each in (*listed, schedule.marker) if each]
    allowed = np.any(named, axis=0) if listed and not planned else None
    return study.model_copy(update=own), (*barred, *of_events["ignore"]), allowed


def _is_personal(variable: Variable) -> bool:
    name = words(variable.label.partition(" = ")[0])
    named = (
        PERSONAL.fullmatch(name)
        or PATIENT_ID.fullmatch(name)
        or (name.endswith(" id") and not KIND_OF.search(name))
    )
    return bool(named) and variable.key != BIRTH.key


def _in_table(item: str, table: Table) -> bool:
    with suppress(InputError):
        return bool(table.matching([item], ""))
    return False


def _is_whole(entry: str, table: Table, log: Log) -> bool:
    """Whether a list is one variable's name, or is the table's alone."""
    named = any(log.named(each).any() for each in entry.split(","))
    return bool(log.named(entry).any()) or (_in_table(entry, table) and not named)
