"""The kinds of column: how each is recognised in training, and read ever after."""

import math
from bisect import bisect_left
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from prognos.arrays import Floats, Ints, Mask
from prognos.data import dates
from prognos.data.cells import (
    GAPS,
    NO_VALUE,
    Mark,
    category_key,
    decimal_mark,
    fold_case,
    number,
    split_unit,
)
from prognos.data.table import Cells, Table
from prognos.errors import InputError, counted

SHARED_BY = 5
"""How many patients must share a category before the model may store it."""
MISSING, OTHER, FIRST_LEVEL = 0, 1, 2
FEW_VALUES = 10
FLAGS = {"h", "l", "hh", "ll", "high", "low", "*"}
GLANCE = 2000
"""How many distinct values are looked at to tell a column's kind."""


@dataclass(frozen=True)
class Number:
    """If training had words among the numbers, the column is `lenient`: they count as gaps."""

    lenient: bool = False
    unit: str = ""

    role: ClassVar = "number"

    @classmethod
    def recognise(cls, table: Table, column: int) -> Number | None:
        if column not in table.texts:
            return cls()
        if column in table.labels:
            return None
        texts = _glance(table, column)
        units = {split_unit(text)[1] for text in texts} - {""}
        if units == {"%"} or (len(units) == 1 and len(texts) > FEW_VALUES and units - FLAGS):
            (unit,) = units
        else:
            unit = ""
        bare = [_bare(text, unit) for text in texts]
        mark = decimal_mark(bare) or table.decimal or "."
        odd = [text for text in bare if number(text, mark) is None]
        # Codes such as 250.01 and V45 have many odd values with digits; a laboratory's have few.
        garbled = sum(any(map(str.isdigit, text)) for text in odd)
        numbers, words = len(texts) - len(odd), len(odd) - garbled
        if odd and (numbers <= FEW_VALUES or words > FEW_VALUES or garbled > 1 + numbers / 50):
            return None
        return cls(bool(odd) or len(table.texts[column].values) > GLANCE, unit)

    def read(self, table: Table, column: int, notes: list[str]) -> Floats:
        cells = table.cells(column)
        if all(type(value) in (int, float) for value in cells.values):
            if self.unit == "%" and 0 < max(cells.values, default=0) <= 1:
                raise InputError(
                    f"{table.place(column)} has bare numbers up to 1, where training had "
                    "percentages. They could be fractions: write them as text, such as 45%."
                )
            return cells.spread(cells.values, math.nan).astype(float)
        # A model that was fitted to bare codes reads a labelled column by its codes.
        codes = {label: code for code, label in table.labels.get(column, {}).items()}
        written = (codes.get(value, value) for value in cells.values)
        texts = [_bare(fold_case(value), self.unit) for value in written]
        mark = _mark(table, column, texts)
        values = [number(text, mark) for text in texts]
        if odd := [position for position, value in enumerate(values) if value is None]:
            if not self.lenient:
                raise InputError(
                    f"{table.place_of(column, cells, odd[0])}: {cells.values[odd[0]]!r:.60} is "
                    "not a number. Correct it, or leave the cell empty."
                )
            notes.append(_counted_as_missing(table.names[column], cells, odd, self.role))
        return cells.spread([math.nan if value is None else value for value in values], math.nan)


@dataclass(frozen=True)
class Date:
    """Days since 1970. `order` is how training wrote 01/02/2024, if it wrote dates that way."""

    order: dates.Order | None = None
    lenient: bool = False

    role: ClassVar = "date"

    @classmethod
    def recognise(cls, table: Table, column: int) -> Date | None:
        texts = _glance(table, column)
        found = sum(map(dates.looks_like_date, texts))
        if found < 0.8 * len(texts):
            return None
        values = table.texts[column].values
        order = (
            None
            if all(map(dates.ISO.fullmatch, texts))
            else dates.order_shown(map(fold_case, values))
        )
        return cls(order, found < len(values))

    def read(self, table: Table, column: int, notes: list[str]) -> Floats:
        cells = table.cells(column)
        if (plain := dates.iso_days(cells.values)) is not None:
            return cells.spread(plain, math.nan)
        texts = [fold_case(value) for value in cells.values]
        order = dates.order_shown(texts) or self.order
        values, odd = [], []
        for position, text in enumerate(texts):
            value = math.nan if text in NO_VALUE else dates.days(text, order or "day first")
            if value is None and self.lenient and any(map(str.isalpha, text)):
                odd.append(position)
            elif value is None or (not order and text[4:5] != "-" and dates.is_ambiguous(text)):
                fault = "is not a date" if value is None else "could lead with the day or the month"
                raise InputError(
                    f"{table.place_of(column, cells, position)}: {cells.values[position]!r:.60} "
                    f"{fault}. Write dates as year-month-day, such as 2024-03-31."
                )
            values.append(math.nan if value is None else value)
        if odd:
            notes.append(_counted_as_missing(table.names[column], cells, odd, self.role))
        return cells.spread(values, math.nan)


@dataclass(frozen=True)
class Category:
    """Codes: `MISSING`, `OTHER` for rare and unknown values, then each of `levels`.

    Missing is a category like any other, so nothing is lost when `NA` is a real value. Where a
    column has both `NA` and empty cells, they stay apart.
    """

    levels: tuple[str, ...]
    aliases: dict[str, str] = field(default_factory=dict)
    """The level that each code stood for in training, so that bare codes can be read too."""
    spellings: tuple[str, ...] = ()
    """Each level as it was most often written."""

    role: ClassVar = "category"

    @property
    def size(self) -> int:
        return FIRST_LEVEL + len(self.levels)

    @property
    def shown(self) -> tuple[str, ...]:
        return self.spellings or self.levels

    @classmethod
    def learn(cls, table: Table, column: int, patients: Ints) -> Category:
        cells = table.cells(column)
        found: dict[str, int] = {}
        keys = [found.setdefault(category_key(value), len(found)) for value in cells.values]
        level = cells.spread(keys, found.setdefault("", len(found)))
        shared = np.bincount(level, minlength=len(found))
        if patients.max() + 1 < len(table):
            pairs = np.sort(level * len(table) + patients)
            shared = np.bincount(
                pairs[np.diff(pairs, prepend=-1) > 0] // len(table), None, len(found)
            )
        blanks = {""} if shared[found[""]] else GAPS
        common = {key for key, position in found.items() if shared[position] >= SHARED_BY}
        aliases = {code: category_key(to) for code, to in table.labels.get(column, {}).items()}
        aliases = {code: to for code, to in aliases.items() if to in common and code not in found}
        levels, counts = tuple(sorted(common - blanks)), cells.counts()
        names, written = list(found), dict[str, tuple[int, str]]()
        for position in np.flatnonzero(np.isin(keys, [found[key] for key in levels])).tolist():
            key, value = names[keys[position]], cells.values[position]
            own = int(counts[position]), value.strip() if isinstance(value, str) else key
            written[key] = max(written.get(key, own), own)
        return cls(
            levels, aliases, tuple(written[key][1] if key in written else key for key in levels)
        )

    def read(self, table: Table, column: int, notes: list[str]) -> Floats:
        cells = table.cells(column)
        codes = [self._code(category_key(value)) for value in cells.values]
        rows = cells.spread(codes, MISSING)
        if OTHER in codes:
            notes.append(
                f"{table.names[column]!r} has {counted(int((rows == OTHER).sum()), 'row')} whose "
                "category is new, or was rare in training. It counts as unknown."
            )
        return rows

    def codes(self) -> dict[str, int]:
        """The code of each level, and of each alias."""
        return {key: self._code(key) for key in (*self.levels, *self.aliases)}

    def _code(self, key: str) -> int:
        key = self.aliases.get(key, key)
        position = bisect_left(self.levels, key)
        if self.levels[position : position + 1] == (key,):
            return FIRST_LEVEL + position
        return MISSING if key in GAPS else OTHER


Kind = Number | Date | Category


def gaps(x: Floats, levels: Ints) -> Mask:
    """The missing cells of an encoded table."""
    return np.isnan(x) | ((x == MISSING) & (levels > 0))


def _counted_as_missing(name: str, cells: Cells, odd: list[int], role: str) -> str:
    return (
        f"{name!r} has {counted(int(cells.counts()[odd].sum()), 'cell')} with something other "
        f"than a {role}, counted as missing."
    )


def _glance(table: Table, column: int) -> list[str]:
    """Some of a column's distinct values, spread over it, less those that mean a gap."""
    values = table.texts[column].values
    texts = dict.fromkeys(map(fold_case, values[:: 1 + len(values) // (GLANCE + 1)]))
    return [text for text in texts if text not in NO_VALUE]


def _bare(text: str, unit: str) -> str:
    """A number without its column's unit, or a laboratory's flag for high or low."""
    amount, after = split_unit(text)
    return (
        amount if after == unit or (not unit and after in FLAGS and " " + after in text) else text
    )


def _mark(table: Table, column: int, texts: list[str]) -> Mark:
    """A column's decimal mark: its own, or else its file's."""
    if mark := decimal_mark(texts) or table.decimal:
        return mark
    for position, text in enumerate(texts):
        if "," in text and number(text, ".") is not None:
            raise InputError(
                f"{table.place_of(column, table.cells(column), position)}: the comma in {text!r} "
                "could mark decimals or thousands. Save the file without thousands separators "
                "and with decimal points."
            )
    return "."
