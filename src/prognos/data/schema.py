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
        with np.errstate(over="ignore"):
            x = table.numbers.astype(np.float32, order="C").take(positions, axis=1)
            special = np.zeros(len(table.names), bool)
            special[[*table.texts, *(table.require(name, "") for name in self.kinds)]] = True
            for column in np.flatnonzero(special[positions]):
                kind = self.kind(self.names[column])
                expected = training and isinstance(kind, Category)  # Rare values are no news.
                x[:, column] = kind.read(table, int(positions[column]), [] if expected else notes)
        if (vast := np.abs(x) > LARGEST).any():
            x[vast] = np.nan
            names = [self.names[column] for column in np.flatnonzero(vast.any(axis=0))]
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
