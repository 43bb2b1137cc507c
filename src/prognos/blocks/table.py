"""A table's predictors, held in memory as one matrix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.data.columns import MISSING
from prognos.data.schema import Schema

TABLE = "table"
"""The name of the block that comes from the study's own table."""


@dataclass(frozen=True)
class Column:
    name: str
    role: str
    missing: float
    """The share of rows."""


@dataclass(frozen=True)
class TableBlock:
    schema: Schema
    x: Floats

    @property
    def names(self) -> tuple[str, ...]:
        return self.schema.names

    @cached_property
    def levels(self) -> Ints:
        return self.schema.levels()

    def read(self, rows: Ints) -> Floats:
        return self.x.take(rows, axis=0)

    def describe(self) -> list[Column]:
        missing = np.where(self.levels > 0, self.x == MISSING, np.isnan(self.x)).mean(axis=0)
        return [
            Column(name, self.schema.kind(name).role, share)
            for name, share in zip(self.names, missing.tolist(), strict=True)
        ]
