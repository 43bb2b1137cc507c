"""What every reader of events gives: patients, times, variables and values."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.data.cells import category_key, decimal_mark, fold_case, number, split_unit
from prognos.data.columns import Date, Number
from prognos.data.identifiers import words
from prognos.data.table import Cells, Table
from prognos.durations import DATES, DAY, SECONDS, unit_in
from prognos.errors import InputError

ALWAYS = -1e18
"""The time of a fact that has none, such as sex."""
LONGEST_CODE = 60
"""Longer values are notes."""
ZONE = re.compile(r":\d\d(?:\.\d+)? ?(z|utc|[-+]\d\d(?::?\d\d)?)$", re.I)
ANSWERS = dict.fromkeys(("yes", "y", "positive", "present", "on", "given"), 1.0)
ANSWERS |= dict.fromkeys(("no", "n", "negative", "absent", "off", "held"), 0.0)


@dataclass(frozen=True)
class Variable:
    key: str
    """The same in any cohort."""
    label: str
    family: str = ""
    """The table or the domain that it is counted in."""
    names: tuple[str, ...] = ()
    """What else a user may call it."""
    parent: str = ""
    """The key of the variable of which it is one coded value."""

    @classmethod
    def named(cls, name: object, family: str = "") -> Variable:
        whole = isinstance(name, float) and name.is_integer()
        return cls(key_of(name), f"{name:.0f}" if whole else str(name).strip(), family)

    def measured_in(self, unit: object) -> Variable:
        """Values in different units are never mixed."""
        return replace(
            self,
            key=f"{self.key} ({category_key(unit)})",
            label=f"{self.label} ({str(unit).strip()})",
            names=(self.key, self.label, *self.names),
        )

    def being(self, value: object) -> Variable:
        label = f"{self.label} = {str(value).strip()}"
        names = (self.key, self.label, *self.names)
        return Variable(f"{self.key} = {category_key(value)}", label, self.family, names, self.key)


BIRTH, DEATH = Variable("<birth>", "birth"), Variable("<death>", "death")
END = Variable("<end>", "end of observation")


def key_of(name: object) -> str:
    return category_key(name.replace("_", " ") if isinstance(name, str) else name)


@dataclass(frozen=True)
class Times:
    values: Floats
    """In seconds, unless the unit is not known. One that is not known is NaN."""
    unit: str
    zone: int = 0
    """For dates: 0 if they name no time zone, 1 for UTC, and 2 if any names another."""

    @classmethod
    def of(cls, values: Floats, unit: str) -> Times:
        return cls(on_the_clock(values, unit), unit)

    @classmethod
    def read(cls, table: Table, column: int, assumed: str = "", date: Date | None = None) -> Times:
        """Numbers are in the unit that their column names, or else in the one `assumed`."""
        if column in table.units:
            found = cls.of(table.numbers[:, column], table.units[column])
            return replace(found, zone=table.zones.get(column, 0))
        kind = Number.recognise(table, column)
        if not kind and (dated := Date.recognise(table, column)):
            found = cls.of(
                Date(dated.order or (date.order if date else None)).read(table, column, []), DATES
            )
            return replace(found, zone=zone_of(table.cells(column).values[:1000]))
        if column in table.texts:
            values = Number(unit=kind.unit if kind else "").read(table, column, [])
        else:
            values = table.numbers[:, column]
        table.demand(column, ~np.isinf(values), "a time cannot be infinite")
        if looks_like_days(values):
            raise InputError(
                f"{table.place(column)} holds dates as bare digits. Write them as year-month-day, "
                "such as 2024-03-31."
            )
        heading = re.sub(r"[()[]", " ", table.names[column])
        return cls.of(values, unit_in(words(f"{kind.unit if kind else ''} {heading}")) or assumed)


def zone_of(written: Iterable[object]) -> int:
    zones = (found[1] for each in written if (found := ZONE.search(str(each))))
    return max((1 + bool(re.search("[1-9]", zone)) for zone in zones), default=0)


def looks_like_days(values: Floats) -> bool:
    """As 20240331 does."""
    known = values[:1000][~np.isnan(values[:1000])]
    (year, month), day = np.divmod(known // 100, 100), known % 100
    dated = (
        (year >= 1900) & (year <= 2100) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    )
    return bool(len(known) and dated.all())


def on_the_clock(values: Floats | float, unit: str) -> Floats:
    """Rounded, so that a moment equals itself however it was worked out."""
    if not unit:
        return np.round(values, 6)
    return np.round(np.multiply(values, DAY if unit == DATES else SECONDS[unit]), 3)


@dataclass(frozen=True)
class Coded:
    """Each row's variable, or -1 for a row that is no event."""

    codes: Ints
    variables: Sequence[Variable]

    @classmethod
    def of(cls, cells: Cells, variable: Callable[[object], Variable]) -> Coded:
        return cls(cells.codes, list(map(variable, cells.values)))

    @classmethod
    def all(cls, variable: Variable, rows: int) -> Coded:
        return cls(np.zeros(rows, int), [variable])

    def where(self, kept: np.ndarray) -> Coded:
        return replace(self, codes=np.where(kept, self.codes, -1))

    def split(self, by: Cells, made: Callable[[Variable, object], Variable]) -> Coded:
        """Rows that have a value in `by` get the variable that is `made` of theirs and it."""
        rows = np.flatnonzero((by.codes >= 0) & (self.codes >= 0))
        pairs, which = np.unique(
            self.codes[rows].astype(int) * len(by.values) + by.codes[rows], return_inverse=True
        )
        each = (divmod(pair, len(by.values)) for pair in pairs.tolist())
        codes = self.codes.astype(int)
        codes[rows] = len(self.variables) + which
        return Coded(
            codes, [*self.variables, *(made(self.variables[v], by.values[k]) for v, k in each)]
        )

    def valued(self, table: Table, column: int | None) -> tuple[Coded, Floats]:
        """The column's numbers. A word makes a variable of its own, as in `rhythm = AF`."""
        if column is None:
            return self, np.full(len(table), np.nan)
        if column not in table.texts:
            return self, table.numbers[:, column]
        cells = table.texts[column]
        pairs = [split_unit(fold_case(value)) for value in cells.values]
        texts, units = ([pair[k] for pair in pairs] for k in range(2))
        mark = table.decimal or decimal_mark(texts[:2000]) or "."
        found = [ANSWERS[text] if text in ANSWERS else number(text, mark) for text in texts]
        worded = [n is None and len(t) <= LONGEST_CODE for n, t in zip(found, texts, strict=True)]
        by = Cells(np.where(cells.spread(worded, False), cells.codes, -1), cells.values)
        values = cells.spread([math.nan if each is None else each for each in found], math.nan)
        measured = Cells(
            np.where(cells.spread(list(map(bool, units)), False), cells.codes, -1), units
        )
        return self.split(by, Variable.being).split(measured, Variable.measured_in), values


@dataclass(frozen=True)
class Batch:
    source: str
    patients: Cells
    times: Times
    coded: Coded
    values: Floats | float = math.nan

    def without(self, rules: Sequence[str]) -> Batch:
        """Less the events whose value is a `CODE`, or a `VARIABLE=CODE`, for a missing one."""
        coded = self.coded
        for name, _, code in (rule.rpartition("=") for rule in rules):
            if (value := number(code, ".")) is not None:
                own = [
                    not name or key_of(name) in map(key_of, (v.key, *v.names))
                    for v in coded.variables
                ]
                coded = coded.where(~(np.append(own, False)[coded.codes] & (self.values == value)))
        return replace(self, coded=coded)


@dataclass
class Reader:
    """One source of events. Those that have a vocabulary say more of it."""

    batches: Iterator[Batch]
    id: str = "patient_id"
    """What it calls a patient's id."""
    time_columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def labelled(self, variables: list[Variable]) -> list[Variable]:
        return variables

    def below(self, code: str) -> set[str]:
        """The names of the codes that are kinds of this one."""
        return set()
