"""A recording for each row: in a file with a column for each lead, or in a run of columns."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from prognos.annotations import View
from prognos.arrays import Floats, Grid, Mask
from prognos.data.cells import is_number
from prognos.data.columns import Number
from prognos.data.formats.files import reading
from prognos.data.readers import read_table
from prognos.data.schema import LARGEST
from prognos.data.table import Table, name_key
from prognos.errors import InputError, counted, listing
from prognos.media.base import Embedder, Medium, numbered

CLOCK = re.compile(r"(unnamed \d+|t|index|(elapsed )?time.*|samples?( .*)?|sec(onds)?|ms)")
NUMBERED = re.compile(r"(\D*)(\d+)")
SHORTEST, MOST_LEADS, STRETCHES = 8, 64, 24


@dataclass(frozen=True)
class Recording:
    values: Floats
    """Shaped `(samples, leads)`."""
    leads: tuple[str, ...] = ()


@dataclass(frozen=True)
class Signals(Medium[Recording]):
    run: tuple[str, ...] = ()
    """The table's columns, unless one names files."""
    leads: tuple[str, ...] = ()
    """If the files name them."""
    channels: int = 0
    length: int = 0
    step: int = 1
    """Each of the `length` values is the mean of so many samples."""
    allowed: tuple[int, ...] = ()
    """The fewest and the most samples. Any other count speaks of another sampling rate."""

    assay: ClassVar = "signals"

    @classmethod
    def named(cls, name: str, table: Table) -> Signals:
        """By a column of paths, a list with `*`, or `FIRST:LAST`."""
        if table.find(name) is not None:
            return cls(name)
        first, colon, last = name.partition(":")
        if colon and table.find(first) is not None:
            columns = _between(table, *(table.require(end, "signals") for end in (first, last)))
        else:
            columns = _in_order(table, sorted(table.matching([name], "signals")))
        if len(columns) < SHORTEST:
            raise InputError(
                f"--signals {name} names {counted(len(columns), 'column')}. Give one of paths, or "
                f"at least {SHORTEST} of samples, as in 't*' or t1:t500."
            )
        return cls(name, tuple(table.names[column] for column in columns))

    @property
    def filed(self) -> bool:
        return not self.run

    @property
    def grid(self) -> Grid:
        return 1, self.length, self.channels

    @property
    def views(self) -> dict[View, list[str]]:
        return {"raw": numbered("sample", self.length * self.channels)}

    def columns(self, table: Table) -> list[int]:
        return [table.require(name, self.assay) for name in self.run or (self.name,)]

    def handles(self, table: Table) -> list[Any]:
        if not self.run:
            return super().handles(table)
        values = _numbers(table, self.columns(table))
        return [None if np.isnan(row).all() else row for row in values]

    def open(self, handle: str | Floats, folder: Path) -> Recording:
        if not isinstance(handle, str):
            return Recording(handle[:, None])
        found = _read(path := folder / Path(handle).expanduser())
        if len(found.values) < SHORTEST or not 0 < found.values.shape[1] <= MOST_LEADS:
            raise InputError(
                f"{path} has {counted(len(found.values), 'sample')} of "
                f"{counted(found.values.shape[1], 'lead')}. At least {SHORTEST} are needed, of at "
                f"most {MOST_LEADS}."
            )
        if self.allowed and not self.allowed[0] <= len(found.values) <= self.allowed[1]:
            raise InputError(
                f"{path} has {len(found.values):,} samples, and the model's recordings had about "
                f"{self.length * self.step:,}. Give them at the same sampling rate and length."
            )
        if self.leads and found.leads:
            if lacking := [name for name in self.leads if name not in found.leads]:
                raise InputError(f"{path} lacks the leads {listing(lacking)}, which others have.")
            found = Recording(found.values[:, list(map(found.leads.index, self.leads))], self.leads)
        if self.channels not in (0, count := found.values.shape[1]):
            raise InputError(f"{path} has {counted(count, 'lead')}, and others {self.channels}.")
        return found

    def encode(self, items: Sequence[Recording], embedder: Embedder | None = None) -> Floats:
        return np.array([self._evened(each.values).ravel() for each in items], np.float32)

    def _evened(self, values: Floats) -> Floats:
        """A longer one is cut and a shorter one goes on at its mean. Gaps are bridged."""
        times, leads = np.arange(self.length * self.step), []
        for lead in values.T:
            known = np.flatnonzero(np.abs(lead) <= LARGEST)
            if len(known):
                leads.append(np.interp(times, known, lead[known], right=lead[known].mean()))
            else:
                leads.append(np.nan * times)
        return np.reshape(leads, (-1, self.length, self.step)).mean(axis=2).T

    def occlusions(self, item: Recording) -> Iterator[tuple[Mask, Recording]]:
        """Overlapping stretches, each made a straight line."""
        count = len(item.values)
        stretch = np.arange(count) * min(STRETCHES, count) // count
        for first in range(stretch[-1]):
            hidden = np.isin(stretch, (first, first + 1))
            yield hidden, Recording(np.where(hidden[:, None], np.nan, item.values), item.leads)


def _stem_and_number(name: str) -> tuple[str, int]:
    found = NUMBERED.fullmatch(name)
    return (found[1], int(found[2])) if found else (name, -1)


def _between(table: Table, first: int, last: int) -> list[int]:
    """By their numbers, if the two ends differ only in those; or else as they stand."""
    parts = list(map(_stem_and_number, table.names))
    if parts[first][0] != parts[last][0]:
        return list(range(first, last + 1))
    return sorted(
        (j for j, own in enumerate(parts) if parts[first] <= own <= parts[last]),
        key=parts.__getitem__,
    )


def _in_order(table: Table, columns: list[int]) -> list[int]:
    parts = {j: _stem_and_number(table.names[j]) for j in columns}
    ((stem, count),) = Counter(own[0] for own in parts.values()).most_common(1)
    if count < 0.75 * len(columns):
        return columns
    if others := [table.names[j] for j in columns if parts[j][0] != stem]:
        raise InputError(f"--signals takes in {listing(others)} too. Name the run as FIRST:LAST.")
    return sorted(columns, key=parts.__getitem__)


def _read(path: Path) -> Recording:
    if path.suffix.lower() == ".npy":
        with reading(path, "a NumPy array of samples and leads"):
            values = np.load(path).astype(float)
            values = values.reshape(len(values), -1)
        return Recording(values if len(values) >= values.shape[1] else values.T)
    table = read_table(path)
    names, every = list(map(name_key, table.names)), range(len(table.names))
    if all(is_number(name.partition(" (")[0]) for name in names) and not _counting(names):
        first = [float(name.partition(" (")[0].replace(",", ".")) for name in names]
        values, names = np.vstack([first, _numbers(table, every)]), [""] * len(names)
    else:
        units = not any(is_number(str(table.cells(j).as_written()[0])) for j in every)
        worded = {
            j
            for j, own in table.texts.items()
            if not any(is_number(str(v)) for v in own.values[:99])
        }
        leads = [j for j in every if j not in worded and not CLOCK.fullmatch(names[j])]
        values, names = (
            _numbers(table.take(np.arange(units, len(table))), leads),
            [names[j] for j in leads],
        )
    steps = np.diff(values[:, :1], axis=0)
    timed = int(values.shape[1] > 1 and steps.size > 0 and 0 < steps.max() < 2 * steps.min())
    return Recording(values[:, timed:], tuple(filter(None, names[timed:])))


def _counting(names: list[str]) -> bool:
    """As the headings that pandas gives an array do."""
    return names == list(map(str, range(len(names))))


def _numbers(table: Table, columns: Sequence[int]) -> Floats:
    values = table.numbers[:, list(columns)].astype(float)
    for place, column in enumerate(columns):
        if column in table.texts:
            values[:, place] = Number().read(table, column, [])
    return values
