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
from prognos.errors import InputError

TOTALS = re.compile(
    r"((grand )?totals?|sum|mean|average|median|s\.?d\.?|st\.? ?dev|std|sem|min|max|minimum"
    r"|maximum|count)( ?[:(].*)?"
)
GAP_SPELLINGS = [*GAPS, *map(str.upper, GAPS), "NaN"]


@dataclass(frozen=True)
class Part:
    """Some rows, parsed. Only columns with more than plain numbers keep their text."""

    numbers: Floats
    texts: dict[int, pl.Series]
    filled: Ints
    """How many cells each row fills."""
    used: Mask
    """Which columns have anything in them."""

    @classmethod
    def parse(
        cls, grid: pl.DataFrame, header: list[str], verbatim: list[int], mark: Mark | None
    ) -> "Part":
        columns = grid.get_columns()
        numbers, filled, plain = _parse(columns, mark)
        plain[verbatim] = False
        counts = filled.sum(axis=1)
        named = next(j for j, name in enumerate(header) if name)
        for row in (columns[named] == header[named]).arg_true()[:1000]:
            if [cell or "" for cell in grid.row(row)] == header:  # Files were joined end to end.
                counts[row] = 0
        texts = {j: columns[j] for j in np.flatnonzero(~plain).tolist()}
        return cls(numbers, texts, counts, np.asarray(filled.any(axis=0)))

    def text(self, column: int, mark: Mark | None) -> pl.Series:
        if column in self.texts:
            return self.texts[column]
        spelled = pl.Series(self.numbers[:, column], nan_to_null=True).cast(pl.String)
        return spelled.str.strip_suffix(".0").str.replace(".", mark or ".", literal=True)


def from_grid(
    source: str,
    header: list[str],
    grids: Iterable[pl.DataFrame],
    first_row: int,
    verbatim: Collection[str],
    mark: Mark | None = None,
    assumed: Mark | None = None,
) -> Table:
    """`grids` hold the rows as text, a few at a time, since text takes far more room.

    The decimal `mark` is known, or else shown by the cells, or else `assumed`.
    """
    names, parts = distinct_names(header), []
    spelled = named_columns(names, verbatim)
    for grid in grids:
        mark = mark or _decimal_mark(grid) or assumed
        parts.append(Part.parse(grid, header, spelled, mark))
    if not any(part.filled.any() for part in parts):
        raise InputError(f"{source} has no rows of data under its header.")
    used = np.any([part.used for part in parts], axis=0)
    kept = [j for j, name in enumerate(header) if used[j] or name.strip()]
    worded = {j for part in parts for j in part.texts}
    texts = {
        position: series_cells(pl.concat([part.text(j, mark) for part in parts]))
        for position, j in enumerate(kept)
        if j in worded
    }
    filled = np.concatenate([part.filled for part in parts])
    numbers, end = np.empty((len(filled), len(kept)), order="F"), len(filled)
    while parts:  # Each part is let go as soon as it is copied.
        part_numbers = parts.pop().numbers
        numbers[end - len(part_numbers) : end] = part_numbers[
            :, kept if len(kept) < len(header) else slice(None)
        ]
        end -= len(part_numbers)
    rows, notes = _data_rows(filled, numbers, texts, first_row)
    row_numbers = first_row + np.arange(len(filled))
    return Table(source, [names[j] for j in kept], numbers, texts, row_numbers, mark, notes).take(
        rows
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
        if not (note or total or _sums_above(numbers[:, :50], last)):
            break
        notes.insert(0, f"Row {first_row + last} holds totals or a note, and was passed over.")
        rows = rows[:-1]
    return rows, notes


def _sums_above(numbers: Floats, row: int) -> bool:
    """Whether most of a row's numbers are the sums of their columns."""
    known = np.isfinite(numbers[row]) & (numbers[row] != 0)
    above = np.nan_to_num(numbers[:row, known][-100_000:], posinf=0, neginf=0)
    sums = np.isclose(above.sum(axis=0), numbers[row, known], rtol=1e-6, atol=0)
    return bool((sums & (np.count_nonzero(above, axis=0) >= 5)).sum() > known.sum() / 2)
