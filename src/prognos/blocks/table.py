"""A table's predictors, held in memory as one matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.blocks.genome import Genotyped
from prognos.data.columns import FIRST_LEVEL, gaps
from prognos.data.schema import Schema
from prognos.executor import Bulky

TABLE = "table"
"""The name of the block that comes from the study's own table."""


@dataclass(frozen=True)
class Column:
    name: str
    role: str
    missing: float
    """The share of rows."""


@dataclass(frozen=True)
class TableBlock(Bulky):
    schema: Schema
    x: Floats

    @property
    def names(self) -> tuple[str, ...]:
        return self.schema.names

    @cached_property
    def levels(self) -> Ints:
        return self.schema.levels()

    @cached_property
    def shortlists(self) -> dict[int, Ints]:
        return {}

    @property
    def held(self) -> int:
        """How many of the first columns are held as numbers. Any others are packed genotypes."""
        return self.x.first if isinstance(self.x, Genotyped) else len(self.names)

    def read(self, rows: Ints) -> Floats:
        return self.x.take(rows, axis=0)

    def with_columns(self, columns: Ints) -> TableBlock:
        names = tuple(self.names[column] for column in columns.tolist())
        kinds = {name: self.schema.kinds[name] for name in names if name in self.schema.kinds}
        return TableBlock(Schema(names, kinds), self.x.take(columns, axis=1))

    def describe(self, names: Sequence[str]) -> list[Column]:
        missing = dict(
            zip(self.names, gaps(self.x, self.levels).mean(axis=0).tolist(), strict=True)
        )
        return [Column(name, self.schema.kind(name).role, missing[name]) for name in names]


def parameters(levels: Ints) -> int:
    """How many a regression on these columns would have."""
    return int(np.maximum(levels - FIRST_LEVEL - 1, 1).sum())
