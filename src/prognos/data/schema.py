"""The columns that a model reads: frozen at fit, and the one gate at prediction."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.data.columns import Category, Kind, Number
from prognos.data.table import Table
from prognos.errors import InputError, counted, listing

LARGEST = 1e30
"""Larger sizes, infinity included, count as missing: they would overflow single precision."""
ROWS_AT_ONCE = 2048
"""Columns become rows within the processor's cache."""


@dataclass(frozen=True)
class Schema:
    names: tuple[str, ...]
    kinds: dict[str, Kind]
    """Only for columns that are not plain numbers, of which there may be very many."""

    def kind(self, name: str) -> Kind:
        return self.kinds.get(name) or Number()

    def levels(self) -> Ints:
        """How many codes each column has, or 0 if it is no category."""
        sizes = {name: kind.size for name, kind in self.kinds.items() if isinstance(kind, Category)}
        return np.array([sizes.get(name, 0) for name in self.names], int)

    def encode(self, table: Table, notes: list[str], training: bool = False) -> Floats:
        """The table as single-precision numbers and codes, with gaps in numbers as NaN.

        Columns are matched by name, others are ignored, and anything of note joins `notes`.
        """
        positions = self._positions(table)
        special = np.zeros(len(table.names), bool)
        special[[*table.texts, *(table.require(name, "") for name in self.kinds)]] = True
        worded = np.flatnonzero(special[positions])
        read = np.empty((len(worded), len(table)), np.float32)
        x, vast = np.empty((len(table), len(positions)), np.float32), np.zeros(len(positions), bool)
        with np.errstate(over="ignore"):
            for values, column in zip(read, worded, strict=True):
                kind = self.kind(self.names[column])
                expected = training and isinstance(kind, Category)  # Rare values are no news.
                values[:] = kind.read(table, int(positions[column]), [] if expected else notes)
            for start in range(0, len(x), ROWS_AT_ONCE):
                rows = slice(start, start + ROWS_AT_ONCE)
                part = x[rows]
                part[:] = table.numbers[rows, positions]
                part[:, worded] = read[:, rows].T
                if (over := np.abs(part) > LARGEST).any():
                    part[over] = np.nan
                    vast |= over.any(axis=0)
        if vast.any():
            names = [self.names[column] for column in np.flatnonzero(vast)]
            notes.append(f"Infinite values in {listing(names)} were counted as missing.")
        return x

    def _positions(self, table: Table) -> Ints:
        with suppress(KeyError):
            return np.fromiter(map(table.positions.__getitem__, self.names), int, len(self.names))
        found = list(map(table.find, self.names))
        if None in found:
            absent = sorted(name for name, at in zip(self.names, found, strict=True) if at is None)
            raise InputError(
                f"{table.source} lacks {counted(len(absent), 'column')} that the model uses: "
                f"{listing(absent)}. Add each by that name; its cells may be empty."
            )
        return np.array(found, int)
