"""The delivered model."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from prognos.arrays import Array, Floats
from prognos.blocks.table import TABLE
from prognos.data.cells import Mark
from prognos.data.codes import without_codes
from prognos.data.frames import frame_like
from prognos.data.readers import read_table
from prognos.data.request import Request
from prognos.data.schema import Schema
from prognos.data.table import Table
from prognos.errors import InputWarning
from prognos.executor import threads
from prognos.model.forms import Form
from prognos.tasks import Task

CELLS_AT_ONCE = 1 << 15
"""Few enough that what the forms make of them stays in the processor's cache."""


@dataclass(frozen=True)
class Scorer:
    """`bias` plus what each block's form gives."""

    forms: dict[str, Form]
    bias: Floats

    def __call__(self, blocks: Mapping[str, Floats]) -> Floats:
        """Scores shaped `(width, rows)`."""
        scores = np.tile(self.bias.astype(float), (len(next(iter(blocks.values()))), 1))
        for block, form in self.forms.items():
            scores += form(blocks[block])
        return scores.T


@dataclass(frozen=True)
class Model:
    """All that prediction needs, and no patient's row."""

    task: Task
    target: str
    id: str | None
    schema: Schema
    scorer: Scorer
    missing: tuple[str, ...] = ()
    """The codes for a missing value that the study or its file declared."""
    decimal: Mark | None = None
    """Training's decimal mark, for a file too short to show its own."""

    def __repr__(self) -> str:
        columns = len(self.schema.names)
        return f"<Prognos {self.task.name} model of {self.target!r} from {columns:,} columns>"

    def predict(self, data: Any, sheet: str | None = None, horizons: Any = ()) -> Any:
        """A row of predictions for each row of a path, or of a pandas or Polars frame.

        They come as the kind of frame that came in, and as pandas for a path. A model of the time
        to an event takes any `horizons` within its follow-up.
        """
        return frame_like(data, self.columns(data, sheet, horizons))

    def columns(self, data: Any, sheet: str | None = None, horizons: Any = ()) -> dict[str, Array]:
        """The same as plain arrays, led by the id if the table has one."""
        task = self.task
        if np.size(horizons):
            from prognos.study import Study  # Importing the package does not wait for Pydantic.

            task = task.at(Study.checked(horizons=horizons).horizons)
        request = Request(
            (self.id,) if self.id else (), self.schema.names, sheet, None, self.decimal
        )
        table = read_table(data, request)
        columns = task.columns(task.respond(self.scores(table)))
        if self.id and (column := table.find(self.id)) is not None:
            name = f"{self.id} (id)" if self.id in columns else self.id
            return {name: table.cells(column).as_written(), **columns}
        return columns

    def scores(self, table: Table) -> Floats:
        """Shaped `(width, rows)`."""
        notes = list(table.notes)
        if self.missing:
            table = without_codes(table, self.missing, required=False)
        x = self.schema.encode(table, notes)
        for note in notes:
            warnings.warn(note, InputWarning, stacklevel=4)

        def score(part: Floats) -> Floats:
            # In double precision, a row's result does not depend on the rows beside it.
            return self.scorer({TABLE: part.astype(float)})

        step = max(64, CELLS_AT_ONCE // x.shape[1])
        if len(x) <= step:
            return score(x)
        with threads(None) as executor:
            parts = executor.map(score, np.split(x, range(step, len(x), step)))
            return np.hstack(list(parts))
