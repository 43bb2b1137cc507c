"""What a medium is. The same code reads it in training and at prediction."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from prognos.annotations import Assay, View
from prognos.arrays import Array, Floats, Grid, Ints, Mask
from prognos.data.cells import GAPS, fold_case
from prognos.data.table import Table
from prognos.errors import InputError
from prognos.executor import Executor

ROWS_AT_ONCE = 32
Embedder = Callable[[Sequence[Array]], Floats]


@dataclass(frozen=True)
class Medium[Item](ABC):
    name: str
    """As the option gave it."""

    assay: ClassVar[Assay]
    """Which is the name of its option too."""

    @property
    @abstractmethod
    def views(self) -> dict[View, list[str]]:
        """The names of the columns that it gives, in order."""

    @property
    def filed(self) -> bool:
        """Whether its cells are paths."""
        return False

    @property
    def grid(self) -> Grid | None:
        """How the view `raw` is laid out."""
        return None

    @property
    def names(self) -> list[str]:
        return [f"{self.name}: {name}" for own in self.views.values() for name in own]

    @property
    def width(self) -> int:
        return sum(map(len, self.views.values()))

    def columns(self, table: Table) -> list[int]:
        return [table.require(self.name, self.assay)]

    def handles(self, table: Table) -> list[Any]:
        """For each row, what to `open`, or None."""
        cells = table.cells(self.columns(table)[0]).as_written()
        return [None if c is None or fold_case(str(c)) in GAPS else str(c).strip() for c in cells]

    @abstractmethod
    def open(self, handle: Any, folder: Path) -> Item: ...

    @abstractmethod
    def encode(self, items: Sequence[Item], embedder: Embedder | None = None) -> Floats:
        """An `embedder` stands in for the medium's own backbone."""

    @abstractmethod
    def occlusions(self, item: Item) -> Iterator[tuple[Mask, Item]]:
        """Each of many small parts of an item, and the item without it."""

    def each[Result](
        self, table: Table, work: Callable[[list[Item]], Sequence[Result]], executor: Executor
    ) -> Iterator[tuple[int, Result]]:
        """What `work` makes of each row that has an item. Few are open at any time."""
        handles, column = self.handles(table), self.columns(table)[0]

        def opened(row: int) -> Item:
            try:
                if table.confined and self.filed and not _within(table.folder, handles[row]):
                    raise InputError(f"{handles[row]!r} lies outside the study's own files.")
                return self.open(handles[row], table.folder)
            except InputError as error:
                raise InputError(f"{table.place(column, row)}: {error}") from None

        rows = [row for row, handle in enumerate(handles) if handle is not None]
        lots = list(batched(rows, ROWS_AT_ONCE, strict=False))
        results = executor.map(lambda lot: work(list(map(opened, lot))), lots)
        for lot, found in zip(lots, results, strict=True):
            yield from zip(lot, found, strict=True)

    def read(self, table: Table, executor: Executor, embedder: Embedder | None = None) -> Floats:
        """A row without an item is all gaps."""
        x = np.full((len(table), self.width), np.nan, np.float32)
        for row, values in self.each(table, lambda lot: list(self.encode(lot, embedder)), executor):
            x[row] = values
        return x


def _within(folder: Path, path: str) -> bool:
    return "\0" not in path and (folder / Path(path).expanduser()).resolve().is_relative_to(
        folder.resolve()
    )


def placed(media: Sequence[Medium[Any]], end: int) -> dict[str, Ints]:
    """The columns of each, if they are the last before `end`."""
    ends = np.cumsum([0, *(medium.width for medium in media)])
    return {m.name: np.arange(*ends[k : k + 2]) + end - ends[-1] for k, m in enumerate(media)}


def digest(*parts: bytes) -> bytes:
    return hashlib.blake2b(b"".join(parts), digest_size=16).digest()


def numbered(noun: str, count: int) -> list[str]:
    return [f"{noun} {number}" for number in range(1, count + 1)]
