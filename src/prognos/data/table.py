"""A table as it was read, before anyone has said what its columns mean."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from prognos.arrays import Array, Floats, Ints, Mask
from prognos.data.cells import Mark, fold_case
from prognos.errors import InputError, did_you_mean


@dataclass(frozen=True)
class Cells:
    """A column as its distinct values, so that each spelling is interpreted only once."""

    codes: Ints
    """Positions in `values`, and -1 for an empty cell."""
    values: list[Any]

    def spread(self, meanings: Sequence[Any] | Array, empty: Any) -> Array:
        """Each row's meaning, given each value's."""
        return (
            np.append(meanings, empty)[self.codes]
            if len(meanings)
            else np.full(len(self.codes), empty)
        )

    def as_written(self) -> Array:
        values = np.empty(len(self.values) + 1, object)
        values[:-1] = self.values
        return values[self.codes]

    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]


@dataclass(frozen=True)
class Table:
    """Plain numbers sit in one matrix, so that 20,000 columns cost no work per column."""

    source: str
    """What to call the table in a message."""
    names: list[str]
    numbers: Floats
    """Rows by columns. A column that is in `texts` means nothing here."""
    texts: dict[int, Cells]
    row_numbers: Ints
    """Where each row stands in the source, as a spreadsheet would show it."""
    decimal: Mark | None = None
    """The decimal mark that the source was seen to use."""
    notes: list[str] = field(default_factory=list)
    """What was passed over in reading."""

    # What some formats declare.
    labels: dict[int, dict[str, str]] = field(default_factory=dict)
    """The columns declared to be categories, each with the label of any codes."""
    missing: tuple[str, ...] = ()
    """Codes that were made gaps, as `COLUMN=CODE`."""
    withheld: dict[int, str] = field(default_factory=dict)
    """Columns that are not for predicting, and why."""
    annotations: frozenset[int] = frozenset()
    """Columns that describe a matrix's samples, and are predictors only if asked for."""
    subject: int | None = None
    """The column that names the patient."""
    about: str = ""
    units: dict[int, str] = field(default_factory=dict)
    """Columns of typed dates or lengths of time that were made numbers of days, and which."""
    zones: dict[int, int] = field(default_factory=dict)
    """For those dates, as `Times.zone`."""
    folder: Path = field(default_factory=Path)
    """Where the paths in its cells start from."""
    confined: bool = False
    """Whether they must stay within it."""

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def positions(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    @cached_property
    def _loosely(self) -> dict[str, int]:
        keys = [name_key(name) for name in self.names]
        times = Counter(keys)
        return {key: position for position, key in enumerate(keys) if times[key] == 1}

    def find(self, name: str) -> int | None:
        """A column by name. Case, spaces and underscores matter only between look-alikes."""
        exact = self.positions.get(name)
        return self._loosely.get(name_key(name)) if exact is None else exact

    def require(self, name: str, option: str) -> int:
        position = self.find(name)
        if position is None:
            advice = did_you_mean(name, self.names)
            raise InputError(f"{self.source} has no column {name!r} (--{option}). {advice}")
        return position

    def matching(self, entries: Iterable[str], option: str) -> set[int]:
        """The columns in comma-separated lists, whose items may hold `*` or commas of their own."""
        found: set[int] = set()
        for entry in entries:
            pieces = entry.split(",")
            while pieces:
                spans = range(min(len(pieces), 20), 1, -1)
                span = next((n for n in spans if self.find(",".join(pieces[:n])) is not None), 1)
                name, pieces = ",".join(pieces[:span]).strip(), pieces[span:]
                if "*" in name and self.find(name) is None:
                    found |= self._wildcard(name, option)
                elif name:
                    found.add(self.require(name, option))
        return found

    def _wildcard(self, pattern: str, option: str) -> set[int]:
        regex = re.compile(".*".join(map(re.escape, pattern.split("*"))), re.I | re.S)
        found = {position for position, name in enumerate(self.names) if regex.fullmatch(name)}
        if not found:
            raise InputError(f"No column of {self.source} matches {pattern!r} (--{option}).")
        return found

    def cells(self, column: int) -> Cells:
        if column in self.texts:
            return self.texts[column]
        numbers = self.numbers[:, column]
        values, codes = np.unique(numbers, return_inverse=True)
        return Cells(np.where(np.isnan(numbers), -1, codes), values[~np.isnan(values)].tolist())

    def place(self, column: int, row: int | None = None) -> str:
        """The start of a message about a column or a cell."""
        where = f"{self.source}, column {self.names[column]!r}"
        return where if row is None else f"{where}, row {self.row_numbers[row]}"

    def place_of(self, column: int, cells: Cells, value: int) -> str:
        """The same for the first cell that holds a value."""
        return self.place(column, int(np.argmax(cells.codes == value)))

    def demand(self, column: int, sound: Mask, fault: str) -> None:
        """Refuse the first of a column's cells that is not sound."""
        if not sound.all():
            raise InputError(f"{self.place(column, int(sound.argmin()))}: {fault}.")

    def with_column(self, name: str, values: Array) -> Table:
        """The table with a last column that keeps its spelling, under a name that is free."""
        distinct, codes = np.unique(values, return_inverse=True)
        return replace(
            self,
            names=distinct_names([*self.names, name]),
            numbers=np.column_stack([self.numbers, np.full(len(self), np.nan)]),
            texts=self.texts | {len(self.names): Cells(codes, distinct.tolist())},
        )

    def take(self, rows: Ints) -> Table:
        """These rows, keeping no value that only other rows hold."""
        if np.array_equal(rows, np.arange(len(self))):
            return self
        texts = {}
        for column, cells in self.texts.items():
            used, codes = np.unique(np.append(cells.codes[rows], -1), return_inverse=True)
            texts[column] = Cells(codes[:-1] - 1, [cells.values[code] for code in used[1:]])
        numbers, row_numbers = self.numbers[rows], self.row_numbers[rows]
        return replace(self, numbers=numbers, texts=texts, row_numbers=row_numbers)


def name_key(name: str) -> str:
    return fold_case(name.replace("_", " "))


def named_columns(names: list[str], wanted: Iterable[str]) -> list[int]:
    keys = {name_key(name) for name in wanted}
    return [j for j, name in enumerate(names) if name_key(name) in keys] if keys else []


def distinct_names(typed: Iterable[object]) -> list[str]:
    """Names as typed, with a number after one that repeats, and one made up for a blank."""
    names = list(map(str.strip, map(str, typed)))
    if "" in names:
        names = [name or f"unnamed {i}" for i, name in enumerate(names, start=1)]
    taken = set(names)
    if len(taken) < len(names):
        times: Counter[str] = Counter()
        for position, name in enumerate(names):
            times[name] += 1
            if times[name] > 1:
                while f"{name} ({times[name]})" in taken:
                    times[name] += 1
                names[position] = f"{name} ({times[name]})"
    return names
