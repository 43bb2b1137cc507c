"""From a grid of text, as a delimited file or a sheet holds it, to a `Table`."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from prognos.arrays import Floats, Ints, Mask
from prognos.data.cells import GAPS, Mark, decimal_mark, fold_case, is_number
from prognos.data.frames import EXACT, series_cells
from prognos.data.table import Cells, Table, distinct_names, named_columns
from prognos.errors import NoRowsError

TOTALS = re.compile(
    r"((grand )?totals?|sum|mean|average|median|s\.?d\.?|st\.? ?dev|std|sem|min|max|minimum"
    r"|maximum|count)( ?[:(].*)?"
)
TYPED_ROWS = 50_000
"""A longer table is an export, under which no one has typed sums."""
GAP_SPELLINGS = [*GAPS, *map(str.upper, GAPS), "NaN"]


@dataclass
class Gathered:
    """The rows parsed so far. Only columns with more than plain numbers keep their text."""

    header: list[str]
    numbers: Floats
    filled: Ints
    """How many cells each row fills, counted exactly up to two."""
    used: Mask
    """Which columns have anything in them."""
    texts: dict[int, list[pl.Series]]
    rows: int = 0

    def add(self, grid: pl.DataFrame, mark: Mark | None) -> None:
        columns, here = grid.get_columns(), slice(self.rows, self.rows + grid.height)
        worded = list(self.texts) if self.rows else []
        fresh = np.delete(np.arange(grid.width), worded)
        if len(fresh):
            numbers, filled, plain = _parse([columns[j] for j in fresh.tolist()], mark)
            self.numbers[here, fresh], self.filled[here] = numbers, filled.sum(axis=1)
            self.used[fresh] |= filled.any(axis=0)
            for j in fresh[~plain].tolist():
                self.texts.setdefault(j, [self._spelled(j, mark)])
        sparse = np.flatnonzero(self.filled[here] < 2)
        for j in worded if len(sparse) else []:
            lengths = columns[j].gather(sparse).str.strip_chars().str.len_bytes().fill_null(0)
            self.filled[self.rows + sparse] += lengths.to_numpy() > 0
        for j, parts in self.texts.items():
            parts.append(columns[j])
        named = next(j for j, name in enumerate(self.header) if name)
        for row in (columns[named] == self.header[named]).arg_true()[:1000]:
            if [cell or "" for cell in grid.row(row)] == self.header:  # Files joined end to end.
                self.filled[self.rows + row] = 0
        self.rows += grid.height

    def _spelled(self, column: int, mark: Mark | None) -> pl.Series:
        """The earlier rows of a column that has only now turned out to hold text."""
        spelled = pl.Series(self.numbers[: self.rows, column], nan_to_null=True).cast(pl.String)
        return spelled.str.strip_suffix(".0").str.replace(".", mark or ".", literal=True)


def from_grid(
    source: str,
    header: list[str],
    grids: Iterable[pl.DataFrame],
    rows: range,
    verbatim: Collection[str],
    mark: Mark | None = None,
    assumed: Mark | None = None,
) -> Table:
    """`grids` hold the text of at most these `rows`, a few at a time, since text takes much room.

    The decimal `mark` is known, or else shown by the cells, or else `assumed`.
    """
    names = distinct_names(header)
    read = Gathered(
        header,
        np.zeros((len(rows), len(header)), order="F"),
        np.zeros(len(rows), int),
        np.zeros(len(header), bool),
        {j: [] for j in named_columns(names, verbatim)},
    )
    for grid in grids:
        mark = mark or _decimal_mark(grid) or assumed
        read.add(grid, mark)
    if not read.filled.any():
        raise NoRowsError(f"{source} has no rows of data under its header.")
    kept = [j for j, name in enumerate(header) if name.strip() or read.used[j]]
    texts = {
        position: series_cells(pl.concat(read.texts.pop(j)))
        for position, j in enumerate(kept)
        if j in read.texts
    }
    numbers = (
        read.numbers[: read.rows] if len(kept) == len(header) else read.numbers[: read.rows, kept]
    )
    data_rows, notes = _data_rows(read.filled[: read.rows], numbers, texts, rows.start)
    row_numbers = rows.start + np.arange(read.rows)
    return Table(source, [names[j] for j in kept], numbers, texts, row_numbers, mark, notes).take(
        data_rows
    )


def _decimal_mark(grid: pl.DataFrame) -> Mark | None:
    """The mark in a spread of the cells. A stray comma does not outvote a file's points."""
    columns = [grid.to_series(j) for j in range(0, grid.width, 1 + grid.width // 200)]
    every = 1 + grid.height * len(columns) // 20_000
    cells = pl.concat([column.gather_every(every) for column in columns]).drop_nulls()
    return decimal_mark(map(fold_case, cells.filter(cells.str.contains(r"\d[.,]\d"))[:2000]))


def _parse(columns: list[pl.Series], mark: Mark | None) -> tuple[Floats, Mask, Mask]:
    """Columns' numbers, their filled cells, and which hold nothing but plain numbers and gaps."""
    cells = pl.concat(columns, rechunk=True)
    if mark == ",":
        # A point may then separate thousands, so its column is left for closer reading.
        cells = cells.str.replace_many([".", ","], ["·", "."])
    numbers = cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
    filled = cells.is_not_null().to_numpy(writable=True)
    odd = filled & np.isnan(numbers)
    if odd.any():
        stripped = cells.filter(odd).str.strip_chars()
        numbers[odd] = stripped.cast(pl.Float64, strict=False).to_numpy()
        filled[odd] = (stripped != "").to_numpy()
        odd[odd] = np.isnan(numbers[odd]) & ~stripped.is_in(GAP_SPELLINGS).to_numpy()
    numbers, filled, odd = (a.reshape(len(columns), -1).T for a in (numbers, filled, odd))
    odd = odd | (np.abs(numbers) > EXACT)  # Long ids would lose digits.
    only_gaps = np.isnan(numbers).all(axis=0) & filled.any(axis=0)
    return numbers, filled, ~odd.any(axis=0) & ~only_gaps


def _data_rows(
    filled: Ints, numbers: Floats, texts: dict[int, Cells], first_row: int
) -> tuple[Ints, list[str]]:
    """The rows that are neither empty, nor totals or notes at the foot."""
    rows, notes = np.flatnonzero(filled), list[str]()
    first = texts.get(0, Cells(np.full(len(filled), -1), []))
    while len(rows) > 1:
        last = rows[-1]
        label = fold_case(first.values[first.codes[last]]) if first.codes[last] >= 0 else ""
        lone = label and filled[last] == 1 and numbers.shape[1] > 2 and not is_number(label)
        gap_above = not filled[max(last - 3, rows[0]) : last].all()
        note = lone and (gap_above or label.count(" ") > 1 or not label[0].isalnum())
        total = TOTALS.fullmatch(label) and np.count_nonzero(first.codes == first.codes[last]) == 1
        if not (note or total or (last < TYPED_ROWS and _sums_above(numbers[:, :50], last))):
            break
        notes.insert(0, f"Row {first_row + last} holds totals or a note, and was passed over.")
        rows = rows[:-1]
    return rows, notes


def _sums_above(numbers: Floats, row: int) -> bool:
    """Whether most of a row's numbers are the sums of their columns."""
    known = np.isfinite(numbers[row]) & (numbers[row] != 0)
    above = np.nan_to_num(numbers[:row, known], posinf=0, neginf=0)
    sums = np.isclose(above.sum(axis=0), numbers[row, known], rtol=1e-6, atol=0)
    return bool((sums & (np.count_nonzero(above, axis=0) >= 5)).sum() > known.sum() / 2)
