"""The one door for tables: a path or a frame in, a `Table` out."""

import os
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from prognos.data import limits
from prognos.data.formats.files import reading, suffix_of
from prognos.data.frames import from_pandas, from_polars, is_frame
from prognos.data.request import Request
from prognos.data.table import Table
from prognos.errors import InputError

FORMATS = {
    (".parquet", ".pq"): ("parquet", "a Parquet file"),
    (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"): ("excel", "a workbook"),
    (".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt"): ("statistical", "what its name says"),
    (".rds",): ("rds", "an R data frame"),
    (".arff",): ("arff", "an ARFF file"),
    (".h5ad",): ("h5ad", "an AnnData file"),
}
"""The module in `formats` that reads each kind of file. Any other is read as delimited text."""


def read_table(data: Any, request: Request | None = None) -> Table:
    request = request or Request()
    table = _read(data, request)
    for column, cells in table.texts.items():
        lengths = [len(value) if isinstance(value, str) else 0 for value in cells.values]
        if max(lengths, default=0) > limits.CELL_LENGTH:
            raise InputError(
                f"{table.place_of(column, cells, lengths.index(max(lengths)))}: the cell is longer "
                f"than the limit of {limits.CELL_LENGTH:,} characters. Remove the column."
            )
    if isinstance(data, str | os.PathLike) or request.dictionary:
        from prognos.data.formats.redcap import with_dictionary

        return with_dictionary(table, data, request.dictionary)
    return table


def format_of(path: Path) -> tuple[str, str]:
    known = (reader for suffixes, reader in FORMATS.items() if suffix_of(path) in suffixes)
    return next(known, ("delimited", "a text file"))


def _read(data: Any, request: Request) -> Table:
    if isinstance(data, Table):
        return data
    if is_frame(data, "pandas"):
        return from_pandas(data, request.verbatim)
    if is_frame(data, "polars"):
        return from_polars(data, request.verbatim)
    if not isinstance(data, str | os.PathLike):
        kind = type(data).__name__
        raise InputError(f"A table is a path, or a pandas or Polars DataFrame; not a {kind}.")
    path = Path(data).expanduser()
    module, kind = format_of(path)
    if request.sheet is not None and module != "excel":
        raise InputError(f"{path} is not a workbook, so --sheet does not apply.")
    with reading(path, kind):
        limits.check_size(str(path), path.stat().st_size)
        table: Table = import_module(f"prognos.data.formats.{module}").read(path, request)
    return replace(table, folder=path.parent)
