"""From a grid of text, as a delimited file or a sheet holds it, to a `Table`."""

from collections.abc import Collection

import numpy as np
import polars as pl

from prognos.arrays import Floats, Ints, Mask
from prognos.data.cells import GAPS, Mark, decimal_mark, fold_case, is_number
from prognos.data.frames import series_cells
from prognos.data.table import Table, distinct_names, name_key
from prognos.errors import InputError

CELLS_AT_ONCE = 1 << 21
TOTALS = {"total", "totals", "sum", "mean", "average", "grand total"}


def from_grid(
    source: str, header: list[str], body: pl.DataFrame, first_row: int, verbatim: Collection[str]
) -> Table:
    """`body` holds text. Columns named in `verbatim` keep their spelling even if numbers."""
    names, columns = distinct_names(header), body.get_columns()
    mark = _decimal_mark(body)
    numbers = np.empty((body.height, body.width), order="F")
    plain, filled = np.empty(body.width, bool), np.empty(numbers.shape, bool, order="F")
    step = max(1, CELLS_AT_ONCE // max(body.height, 1))
    for start in range(0, body.width, step):
        part = slice(start, start + step)
        numbers[:, part], filled[:, part], plain[part] = _parse(columns[part], mark)
    rows, notes = _data_rows(header, body, filled, first_row)
    if not len(rows):
        raise InputError(f"{source} has no rows of data under its header.")
    kept = [j for j, name in enumerate(header) if name.strip() or filled[:, j].any()]
    if len(kept) < body.width:
        numbers = numbers[:, kept]
    wanted = {name_key(name) for name in verbatim}
    texts = {
        position: series_cells(columns[j])
        for position, j in enumerate(kept)
        if not plain[j] or name_key(names[j]) in wanted
    }
    row_numbers = first_row + np.arange(body.height)
    table = Table(source, [names[j] for j in kept], numbers, texts, row_numbers, mark, notes)
    return table.take(rows)


def _decimal_mark(body: pl.DataFrame) -> Mark | None:
    """The mark in a spread of the file's cells. A stray comma does not outvote its points."""
    columns = body.get_columns()[:: 1 + body.width // 200]
    every = 1 + body.height * len(columns) // 20_000
    cells = pl.concat([column.gather_every(every) for column in columns]).drop_nulls()
    return decimal_mark(map(fold_case, cells.filter(cells.str.contains(r"\d[.,]\d"))[:2000]))


def _parse(columns: list[pl.Series], mark: Mark | None) -> tuple[Floats, Mask, Mask]:
    """Columns' numbers, their filled cells, and which hold nothing but plain numbers and gaps."""
    cells = pl.concat(columns, rechunk=True)
    if mark == ",":
        # A point may then separate thousands, so its column is left for closer reading.
        cells = cells.str.replace(".", "·", literal=True).str.replace(",", ".", literal=True)
    numbers = cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
    filled = cells.is_not_null().to_numpy(writable=True)
    odd = filled & np.isnan(numbers)
    if odd.any():
        stripped = cells.filter(odd).str.strip_chars()
        numbers[odd] = stripped.cast(pl.Float64, strict=False).to_numpy()
        filled[odd] = (stripped != "").to_numpy()
        gaps = stripped.is_in([*GAPS, *map(str.upper, GAPS), "NaN"]).to_numpy()
        odd[odd] = np.isnan(numbers[odd]) & ~gaps
    numbers, filled, odd = (a.reshape(len(columns), -1).T for a in (numbers, filled, odd))
    only_gaps = np.isnan(numbers).all(axis=0) & filled.any(axis=0)
    return numbers, filled, ~odd.any(axis=0) & ~only_gaps


def _data_rows(
    header: list[str], body: pl.DataFrame, filled: Mask, first_row: int
) -> tuple[Ints, list[str]]:
    """The rows that are neither empty, nor the header again, nor totals or notes at the foot."""
    counts = filled.sum(axis=1)
    named = int(np.argmax([bool(name) for name in header]))
    repeats = np.flatnonzero((body.to_series(named) == header[named]).fill_null(False))
    for row in repeats[:1000].tolist():
        if [cell or "" for cell in body.row(row)] == header:
            counts[row] = 0
    rows, notes = np.flatnonzero(counts), []
    while len(rows) > 1:
        last = int(rows[-1])
        label = fold_case(body.item(last, int(filled[last].argmax())))
        gap_above = not counts[max(last - 3, rows[0]) : last].all()
        lone = counts[last] == 1 and body.width > 2 and not is_number(label)
        if label.rstrip(":") not in TOTALS and not (lone and (gap_above or " " in label)):
            break
        notes.append(f"Row {first_row + last} holds totals or a note, and was passed over.")
        rows = rows[:-1]
    return rows, notes
