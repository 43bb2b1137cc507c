"""Which columns of a table of events hold the patient, the time, the variable and the value."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from prognos.data.cells import fold_case
from prognos.data.columns import Date, Number
from prognos.data.identifiers import ANY_ID, PATIENT_ID, words
from prognos.data.table import Table
from prognos.durations import DATES, SPELLINGS
from prognos.errors import InputError, listing

_UNITS = "|".join(SPELLINGS.values())
_TIMES = f"t|time|timestamp|datetime|date|offset|{_UNITS}"
TIME = re.compile(
    rf"((event|visit|chart|sample|study|obs|observation) ?)?({_TIMES})( in)?( ({_UNITS}))?"
)
LOOSE_TIME = re.compile(rf"\b({_TIMES})\b|offset$|^visit( no| number)?$")
OF_BIRTH = re.compile(r"\b(age|birth\w*|dob)\b")
VARIABLE = re.compile(
    r"((lab|test|event|item|variable|parameter|measurement|concept) ?)?"
    r"(variable|var|parameter|param|name|code|item|item ?id|test|lab|measure|measurement|concept"
    r"|feature|label|event|analyte|marker|observation|vital|signal)"
)
CODES = re.compile(r"(\w+ )?(code|item ?id|concept( id)?)|variable|parameter|icd ?\d*")
"""These name variables even if they hold numbers, and no column is called a value."""
VALUE = re.compile(r"((numeric|lab|test) ?)?(value|val|result|reading)( ?(num|numeric|as number))?")
UNIT = re.compile(r"units?|(value ?)?uom")


@dataclass(frozen=True)
class Layout:
    """What the user said of the columns. With several files, each has one name from each list."""

    id: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    variable: tuple[str, ...] = ()
    value: tuple[str, ...] = ()
    unit: str = ""
    """Of times that are numbers, unless their column names another."""
    missing: tuple[str, ...] = ()
    """Values that stand for none, as `CODE` or `VARIABLE=CODE`."""


@dataclass(frozen=True)
class Columns:
    id: int | None
    time: int | None
    variable: int | None
    """None in a table that has a row for each visit, and a column for each variable."""
    value: int | None
    unit: int | None
    dates: list[int]

    @classmethod
    def of(cls, table: Table, layout: Layout, roles: Collection[str], wide: bool) -> Columns:
        """`roles` are the columns of the study's outcome, which a table of visits may repeat."""
        names = [words(name) for name in table.names]

        def named(given: tuple[str, ...]) -> int | None:
            return next((j for name in given if (j := table.find(name)) is not None), None)

        def like(pattern: re.Pattern[str], *taken: int | None) -> list[int]:
            return [j for j, name in enumerate(names) if pattern.fullmatch(name) and j not in taken]

        if (id := named(layout.id)) is None:
            id = _one(table, like(PATIENT_ID), "the patient's id", "id")
        dates = [j for j in range(len(names)) if is_dated(table, j)]
        if (time := named(layout.time)) is None:
            outcome = {table.find(name) for name in roles}
            time = _one(table, _times(table, names, dates, id, outcome), "the time", "time")
        variable, value = named(layout.variable), named(layout.value)
        units = like(UNIT, id, time)
        links = [j for j, name in enumerate(names) if id is None and ANY_ID.search(name)][:1]
        rest = [j for j in range(len(names)) if j not in (id, time, value, *units, *dates, *links)]
        valued = value is not None or like(VALUE, id, time)
        found = like(VARIABLE, id, time) if valued else like(CODES, id, time) * (len(rest) <= 2)
        if variable is None and (found or not wide):
            variable = _one(
                table, found or _naming(table, id, rest, value), "the variable", "variable"
            )
        if variable is None:
            return cls(id, time, None, None, None, dates)
        if value is None:
            rest = [j for j in rest if j != variable]
            found = like(VALUE, id, time, variable) or (rest if len(rest) == 1 else [])
            value = _one(table, found, "the value", "value")
        return cls(id, time, variable, value, next(iter(units), None), dates)


def time_like(table: Table, roles: Collection[str] = ()) -> list[int]:
    """The columns that hold dates, or numbers under a name like a time's."""
    names, taken = list(map(words, table.names)), set(map(table.find, roles))
    return [
        j
        for j, name in enumerate(names)
        if j not in taken
        and not OF_BIRTH.search(name)
        and (is_dated(table, j) or (LOOSE_TIME.search(name) and Number.recognise(table, j)))
    ]


def is_dated(table: Table, column: int) -> bool:
    if column in table.texts:
        return not Number.recognise(table, column) and bool(Date.recognise(table, column))
    return table.units.get(column) == DATES


def _times(
    table: Table, names: list[str], dates: list[int], id: int | None, outcome: set[int | None]
) -> list[int]:
    """The surest kind that the table has. Only a plain name outranks its being the outcome's."""
    possible = [j for j, name in enumerate(names) if j != id and not OF_BIRTH.search(name)]
    plain = [j for j in possible if TIME.fullmatch(names[j])]
    typed = [j for j in possible if j in dates or j in table.units]
    loose = [j for j in possible if LOOSE_TIME.search(names[j]) and Number.recognise(table, j)]
    sure, loose = (
        [j for j in each if j not in outcome] for each in (sorted({*plain, *typed}), loose)
    )
    return sure or loose or plain


def _naming(table: Table, id: int | None, rest: list[int], value: int | None) -> list[int]:
    """In a table of three or four columns, one of words that vary within patients."""
    worded = [j for j in rest if j in table.texts and not Number.recognise(table, j)]
    if len(rest) + (value is not None) > 2 or not worded:
        return []
    if len(rest) == 1 or id is None:
        return worded[:1]
    cells, patients = table.texts[worded[0]], table.cells(id)
    codes = cells.spread(np.unique(list(map(fold_case, cells.values)), return_inverse=True)[1], -1)
    pairs = np.unique(patients.codes.astype(int) * (len(cells.values) + 1) + codes + 1)
    return worded[:1] if len(pairs) > 1.5 * len(patients.values) else []


def _one(table: Table, found: list[int], what: str, option: str) -> int | None:
    if len(found) > 1:
        raise InputError(
            f"{table.source} has several columns that could be {what}: "
            f"{listing(table.names[j] for j in found)}. Name one with --event-{option}."
            + " It should be when the row became known."
            * (option == "time")
        )
    return next(iter(found), None)
