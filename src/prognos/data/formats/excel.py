"""Excel and OpenDocument workbooks, through calamine."""

import io
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum

from prognos.data import limits
from prognos.data.cells import decimal_mark, fold_case
from prognos.data.formats.files import content
from prognos.data.formats.grid import from_grid
from prognos.data.formats.layout import HEAD_ROWS, find_layout
from prognos.data.request import Request
from prognos.data.table import Table, name_key
from prognos.errors import InputError, did_you_mean, listing

ROWS_AT_ONCE = 50_000
EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})(\d+)"')


def read(path: Path, request: Request) -> Table:
    data = content(path)
    _check_size(str(path), data)
    sheet = _choose(str(path), CalamineWorkbook.from_filelike(io.BytesIO(data)), request)
    rows, (top, left) = sheet.to_python(), sheet.start or (0, 0)
    layout = find_layout(_texts(rows[:HEAD_ROWS], "."))
    for (first, column), (last, _) in sheet.merged_cell_ranges or []:
        # A cell that is merged downward, as a patient's often is, holds for each of its rows.
        if layout.body <= first - top < len(rows) and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    body = rows[layout.body :]
    glance = [cell for row in body[:: 1 + len(body) // 500] for cell in row[:200]]
    # Only numbers that were typed as text can have a decimal comma.
    mark = decimal_mark(fold_case(cell) for cell in glance if isinstance(cell, str))
    mark = mark or ("." if any(isinstance(cell, float) and cell % 1 for cell in glance) else None)
    schema = dict.fromkeys(map(str, range(sheet.width)), pl.String)
    parts = (
        pl.DataFrame(_texts(body[start : start + ROWS_AT_ONCE], mark or "."), schema, orient="row")
        for start in range(0, len(body), ROWS_AT_ONCE)
    )
    (header,) = _texts([rows[layout.header]], ".")
    source, first_row = f"{path} (sheet {sheet.name!r})", top + layout.body + 1
    table = from_grid(
        source,
        header,
        parts,
        range(first_row, first_row + len(body)),
        request.verbatim,
        mark,
        request.decimal,
    )
    return replace(table, notes=layout.notes() + table.notes)


def _texts(rows: list[list[Any]], mark: str) -> list[list[str]]:
    """Cells as a CSV would spell them, with no digit lost."""
    return [
        [
            repr(cell).removesuffix(".0").replace(".", mark) if type(cell) is float else str(cell)
            for cell in row
        ]
        for row in rows
    ]


def _choose(source: str, book: CalamineWorkbook, request: Request) -> CalamineSheet:
    """The sheet that was named, or the only one with data, or with the expected columns."""
    names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if (wanted := request.sheet) is not None:
        by_key = {str(i): name for i, name in enumerate(names, start=1)}
        by_key |= {name_key(name): name for name in names}
        if name_key(wanted) not in by_key:
            raise InputError(f"{source} has no sheet {wanted!r}. {did_you_mean(wanted, names)}")
        names = [by_key[name_key(wanted)]]
    loaded = (book.get_sheet_by_name(name, load_merged_cells=True) for name in names)
    sheets = [sheet for sheet in loaded if sheet.height > 1]
    if not sheets:
        raise InputError(f"{source} has no rows of data in {listing(names)}.")
    expected = {name_key(name) for name in request.expected}
    fitting = [
        sheet
        for sheet in sheets
        if any(
            expected <= {name_key(str(c)) for c in row} for row in sheet.to_python(nrows=HEAD_ROWS)
        )
    ]
    if len(sheets := fitting or sheets) > 1:
        choices = listing((sheet.name for sheet in sheets), most=20)
        raise InputError(f"{source} has several sheets: {choices}. Choose one with --sheet.")
    return sheets[0]


def _check_size(source: str, data: bytes) -> None:
    """A sheet is held as a full rectangle, so one stray cell far away can fill the memory."""
    if not zipfile.is_zipfile(io.BytesIO(data)) or not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        limits.check_expansion(source, len(data), sum(member.file_size for member in members))
        for member in members:
            if extent := EXTENT.search(archive.open(member).read(4096)):
                letters = reversed(extent[1])
                columns = sum((letter - 64) * 26**i for i, letter in enumerate(letters))
                limits.check_shape(source, int(extent[2]), columns, limits.SHEET_CELLS)
