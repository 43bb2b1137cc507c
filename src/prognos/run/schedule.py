"""From the options about records to a schedule of predictions."""

from dataclasses import replace

from prognos import durations
from prognos.data import limits
from prognos.data.events.batches import on_the_clock
from prognos.data.events.layout import Layout, is_dated
from prognos.data.events.log import Log
from prognos.data.identifiers import PATIENT_ID, words
from prognos.data.table import Table
from prognos.durations import DATES
from prognos.errors import InputError, did_you_mean, listing
from prognos.records.moments import coded
from prognos.records.stored import Records, Schedule
from prognos.run.named import span_of
from prognos.study import LAYOUT, SCHEDULE, Study
from prognos.tasks.timed.grids import spelled

MEDS_LANDMARK = "prediction_time"


def about_records(study: Study) -> bool:
    return any(getattr(study, name) for name in ("events", *SCHEDULE, *LAYOUT))


def layout_of(study: Study, earlier: Records | None) -> Layout:
    before = earlier.layout if earlier else Layout()
    return Layout(
        (*study.event_id, *before.id),
        (*study.event_time, *before.time),
        (*study.event_variable, *before.variable),
        (*study.event_value, *before.value),
        study.time_unit or before.unit,
        (*before.missing, *study.missing),
    )


def id_in(table: Table) -> str:
    found = [name for name in table.names if PATIENT_ID.fullmatch(words(name))]
    if len(found) != 1:
        raise InputError(
            f"--events needs --id: the column of {table.source} that names each patient. Choose "
            f"from {listing(found or table.names)}."
        )
    return found[0]


def length(text: str, option: str, log: Log) -> float:
    """On the log's clock."""
    if not (found := durations.parsed(text)):
        raise InputError(
            f"--{option} cannot be {text!r}. Give a number, or a duration such as 30min, 48h, "
            "7d or 2y."
        )
    amount, unit = found
    if unit and not log.unit:
        raise InputError(
            f"--{option} is in {unit}, but the events' times name no unit. Give --time-unit."
        )
    if amount and not unit and log.unit == DATES:
        raise InputError(
            f"The events have dates, so --{option} needs a unit, as in {text}h or {text}d."
        )
    value = float(on_the_clock(amount, unit or log.unit))
    if value <= 0 and option != "landmark":
        raise InputError(f"--{option} must be longer than zero.")
    return value


def schedule_of(study: Study, table: Table | None, log: Log) -> Schedule:
    if study.index and study.index_code:
        raise InputError(
            "--index and --index-code both say when the clock starts. Give one of them."
        )
    if study.outcome_code and (
        given := next((n for n in ("target", "time", "event") if getattr(study, n)), "")
    ):
        raise InputError(f"--outcome-code gives the outcome, so --{given} does not go with it.")
    if study.plans and not (study.treatment and study.every):
        raise InputError("--plans needs --treatment, and --every: how often it may change.")
    coded(log, study.index_code, "index-code")
    coded(log, study.outcome_code, "outcome-code")
    in_table = table is not None and table.find(study.target or "") is not None
    schedule = Schedule(
        _landmark(study, table, log),
        length(study.every, "every", log) if study.every else 0.0,
        "" if study.index_code else study.index or _start(study, table, log),
        study.index_code,
        study.outcome_code,
        "" if in_table and not (study.horizons and not study.treatment) else study.target or "",
    )
    if log.unit == DATES and study.time and not schedule.indexed:
        raise InputError(
            "The events have dates, so the date on which follow-up starts is needed too. Name its "
            "column with --index, which may be the landmark's too, or give --time START,END."
        )
    if (
        (start := _start(study, table, log))
        and table is not None
        and table.find(start) != table.find(schedule.index)
    ):
        raise InputError(
            f"--time counts from {start!r}, so the clock starts there too. Drop the index."
        )
    if schedule.marker and in_table and not log.named(schedule.marker).any():
        raise InputError(
            f"With --horizons, --target is a variable of the events to forecast, and "
            f"{study.target!r} is a column. For the risk within a horizon, give --time and --event."
        )
    if not (schedule.marker or (schedule.every and study.treatment)):
        return schedule
    if not study.horizons:
        names = [*(table.names if table else ()), *(each.label for each in log.variables)]
        if schedule.marker and not log.named(schedule.marker).any():
            raise InputError(
                f"There is no column {study.target!r} (--target). "
                f"{did_you_mean(schedule.marker, names)}"
            )
        raise InputError("--horizons is needed: how far ahead the outcome lies.")
    names = list(map(spelled, study.horizons))
    horizons = tuple(length(f"{each}{study.horizon_unit or ''}", "horizons", log) for each in names)
    if study.treatment and schedule.every:
        steps = horizons[0] / schedule.every
        if abs(steps - round(steps)) > 0.02 or not 1 <= round(steps) <= limits.PLAN_STEPS:
            raise InputError(
                f"--horizons must be a whole number of --every, from 1 to {limits.PLAN_STEPS}, "
                f"and is {steps:.3g}."
            )
    if study.treatment and schedule.marker:
        raise InputError(
            "With --treatment, --target is a column of the table, and not a variable of the events."
        )
    return replace(schedule, horizons=horizons, horizon_names=tuple(names))


def _landmark(study: Study, table: Table | None, log: Log) -> float | str:
    if study.landmark is None:
        if table is not None and table.find(MEDS_LANDMARK) is not None:
            return MEDS_LANDMARK
        if study.every or study.index or study.index_code:
            return 0.0
        raise InputError(
            "--events needs --landmark: when the prediction is made, so that nothing later is "
            "used. Give a number, a duration such as 48h, or a column; or give --every."
        )
    if table is None or durations.parsed(study.landmark):
        return length(study.landmark, "landmark", log)
    if (column := table.find(study.landmark)) is None:
        raise InputError(
            f"--landmark {study.landmark} is neither a number, a duration such as 48h or 30min, "
            f"nor a column of {table.source}. {did_you_mean(study.landmark, table.names)}"
        )
    return table.names[column]


def _start(study: Study, table: Table | None, log: Log) -> str:
    """The START of `--time START,END`, if it is on the events' clock."""
    if table is None or not (start := span_of(table, study.time or "")[0]):
        return ""
    return start if is_dated(table, table.require(start, "time")) == (log.unit == DATES) else ""
