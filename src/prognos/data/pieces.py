"""A table a piece at a time, for files that may be larger than memory."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from prognos.data import limits
from prognos.data.formats import delimited
from prognos.data.formats.files import OPENERS, reading
from prognos.data.frames import from_polars, is_frame
from prognos.data.readers import format_of, read_table
from prognos.data.request import Request
from prognos.data.table import Table
from prognos.durations import DATES, DAY

BYTES_AT_ONCE, CELLS_AT_ONCE = 1 << 25, 1 << 22


def pieces(data: Any, source: str = "The events") -> Iterator[Table]:
    """`source` is what to call a frame. Formats that cannot be read in parts come whole."""
    if is_frame(data, "pandas"):
        yield from _of_pandas(data, source)
    elif isinstance(data, pl.DataFrame | pl.LazyFrame):
        yield from lazily(data.lazy(), source)
    elif not isinstance(data, str | os.PathLike):
        yield read_table(data)
    else:
        path = Path(data).expanduser()
        module, kind = format_of(path)
        with reading(path, kind):
            if module == "delimited":
                yield from _of_text(path)
            elif module == "parquet" and path.suffix.lower() not in OPENERS:
                yield from lazily(scanned(path), str(path))
            else:
                yield read_table(path)


def scanned(path: Path) -> pl.LazyFrame:
    path.open("rb").close()  # So that a missing file is named as any other would be.
    return pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)


def lazily(frame: pl.LazyFrame, source: str) -> Iterator[Table]:
    kinds = frame.collect_schema().dtypes()
    units = {j: DATES for j, kind in enumerate(kinds) if kind in (pl.Date, pl.Datetime)}
    units |= {j: "days" for j, kind in enumerate(kinds) if kind == pl.Duration}
    zones = _zones([getattr(kind, "time_zone", None) for kind in kinds])
    in_days = frame.with_columns(
        (cs.date() | cs.datetime()).dt.epoch("ms") / (1000 * DAY),
        cs.duration().dt.total_milliseconds() / (1000 * DAY),
    )
    step = 1 + CELLS_AT_ONCE // max(len(kinds), 1)
    for start in range(0, max(frame.select(pl.len()).collect().item(), 1), step):
        table = from_polars(in_days.slice(start, step).collect(), (), source)
        yield replace(table, row_numbers=table.row_numbers + start, units=units, zones=zones)


def _of_pandas(frame: Any, source: str) -> Iterator[Table]:
    import pandas as pd

    frame = frame.reset_index(level=[n for n in frame.index.names if n and n not in frame])
    units = {
        j: DATES if k.kind == "M" else "days" for j, k in enumerate(frame.dtypes) if k.kind in "Mm"
    }
    step = 1 + CELLS_AT_ONCE // max(frame.shape[1], 1)
    for start in range(0, max(len(frame), 1), step):
        some = frame.iloc[start : start + step].copy()
        for j, unit in units.items():
            column = some.iloc[:, j]
            if unit == DATES:
                column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
            some.isetitem(j, column / pd.Timedelta(days=1))
        table = read_table(some)
        zones, numbers = (
            _zones([getattr(kind, "tz", None) for kind in frame.dtypes]),
            table.row_numbers + start,
        )
        yield replace(table, source=source, row_numbers=numbers, units=units, zones=zones)


def _zones(names: list[object]) -> dict[int, int]:
    return {j: 1 + (str(name) != "UTC") for j, name in enumerate(names) if name}


def stretches(path: Path, quoted: bool = False) -> Iterator[bytes]:
    """Whole lines of the file, decompressed. If cells are `quoted`, none is cut."""
    opener = OPENERS.get(path.suffix.lower())
    with path.open("rb") as file:
        stream, total = opener(file) if opener else file, 0
        while lines := stream.read(BYTES_AT_ONCE):
            rest, quotes = [stream.readline(BYTES_AT_ONCE)], lines.count(b'"') * quoted
            while quoted and (quotes := quotes + rest[-1].count(b'"')) % 2 and len(rest) < 1000:
                rest.append(stream.readline(limits.CELL_LENGTH))
            total += len(lines)
            if opener:
                limits.check_ratio(str(path), file.tell(), total)
            yield b"".join([lines, *rest])


def _of_text(path: Path) -> Iterator[Table]:
    """Each later stretch is read under the file's own header."""
    each = (delimited.decode(str(path), lines) for lines in stretches(path, quoted=True))
    text = next(each, "")
    table = delimited.parse(str(path), text, Request())
    head, passed = text.split("\n", table.row_numbers[0] - 1)[:-1], text.count("\n")
    request = Request(decimal=table.decimal)
    yield table
    for text in each:
        if text.strip():
            source = f"{path} (counting from line {passed - len(head) + 1:,})"
            yield delimited.parse(source, "\n".join([*head, text]), request)
        passed += text.count("\n")
