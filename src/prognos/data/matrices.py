"""A matrix of measurements with its labels, whichever way round it was saved.

A large one goes straight into single precision, since a `Table` would need several times the room.
"""

import csv
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from prognos.arrays import Floats
from prognos.data import limits
from prognos.data.cells import GAPS, category_key
from prognos.data.columns import Number
from prognos.data.frames import is_frame
from prognos.data.readers import read_table
from prognos.data.request import Request
from prognos.data.table import Table
from prognos.errors import InputError

LARGE_FILE = 100 << 20
PIECE = 16 << 20
TEXT = (".csv", ".tsv", ".txt", ".tab")


@dataclass(frozen=True)
class Matrix:
    source: str
    values: Floats
    across: Sequence[Any]
    """The label of each column."""
    down: dict[str, Sequence[Any]]
    """Each column of text, or index, that could label the rows."""
    notes: Sequence[str] = ()


def read_matrix(data: Any, id_name: str, ids: Collection[str]) -> Matrix:
    """`ids` are the keys of the cohort's samples, which tell measurements from annotations."""
    if isinstance(data, str | os.PathLike):
        from prognos.data.formats.files import OPENERS, reading, suffix_of

        path = Path(data).expanduser()
        suffix = suffix_of(path)
        with reading(path, "a matrix with one row of headings and one column of labels"):
            if path.stat().st_size > LARGE_FILE / (1 + 3 * (path.suffix.lower() in OPENERS)):
                limits.check_size(str(path), path.stat().st_size)
                if suffix in (".parquet", ".pq"):
                    return _from_frame(_large_parquet(path), str(path), id_name)
                if suffix in LARGE_READERS and (matrix := LARGE_READERS[suffix](path)):
                    return matrix
    elif is_frame(data, "pandas") or is_frame(data, "polars"):
        return _from_frame(data, "The omics frame", id_name)
    return _from_table(read_table(data, Request((id_name,))), ids)


def _from_table(table: Table, ids: Collection[str]) -> Matrix:
    notes, down = list(table.notes), {}
    numbers = np.ones(len(table.names), bool)
    with np.errstate(over="ignore"):
        values = table.numbers.astype(np.float32)
    # The first column holds labels even if they are numbers, unless others hold the samples'.
    labelled = table.annotations or any(_names_samples(table, j, ids) for j in table.texts)
    first = [] if labelled or category_key(table.names[0]) in ids else [0]
    for column in dict.fromkeys([*first, *table.texts, *sorted(table.annotations)]):
        kind = None if column in (*first, *table.annotations) else Number.recognise(table, column)
        if kind and not _names_samples(table, column, ids):
            values[:, column] = kind.read(table, column, notes)
        elif category_key(table.names[column]) in ids:
            values[:, column] = Number().read(table, column, notes)
        else:
            down[table.names[column]], numbers[column] = (
                table.cells(column).as_written().tolist(),
                False,
            )
    across = [name for name, number in zip(table.names, numbers, strict=True) if number]
    return Matrix(table.source, values[:, numbers], across, down, notes)


def _names_samples(table: Table, column: int, ids: Collection[str]) -> bool:
    values = table.cells(column).values
    return (
        len(values) == len(table) and sum(category_key(v) in ids for v in values) > len(values) / 2
    )


def _from_frame(frame: Any, source: str, id_name: str) -> Matrix:
    if 0 in frame.shape:
        raise InputError(f"{source} is empty.")
    limits.check_shape(source, *frame.shape)
    names, polars = list(frame.columns), is_frame(frame, "polars")
    numeric = np.array(
        [kind.is_numeric() if polars else kind.kind in "biuf" for kind in frame.dtypes]
    )
    down = (
        {}
        if polars or type(frame.index).__name__ == "RangeIndex"
        else {"index": frame.index.tolist()}
    )
    numeric &= [name != id_name for name in names]
    numeric[0] &= bool(down) or not numeric.all()

    def part(columns: Any) -> Any:
        return frame[:, columns] if polars else frame.iloc[:, columns]

    down |= {str(names[j]): part(int(j)).to_list() for j in np.flatnonzero(~numeric)}
    columns = np.flatnonzero(numeric)
    values, step = (
        np.empty((len(frame), len(columns)), np.float32),
        1 + (1 << 22) // max(len(frame), 1),
    )
    for start in range(0, len(columns), step):
        some = part(columns[start : start + step].tolist())
        values[:, start : start + step] = (
            some.to_numpy() if polars else some.to_numpy(float, na_value=np.nan)
        )
    return Matrix(source, values, [names[j] for j in columns], down)


def _large_parquet(path: Path) -> Any:
    import polars as pl

    lazy = pl.scan_parquet(path, glob=False)
    limits.check_shape(
        str(path), lazy.select(pl.len()).collect().item(), lazy.collect_schema().len()
    )
    return lazy.with_columns(pl.col(pl.Float64).cast(pl.Float32)).collect(engine="streaming")


def _large_anndata(path: Path) -> Matrix:
    from prognos.data.formats.h5ad import matrix_of

    values, names, annotations = matrix_of(path, np.float32)
    down = {
        str(name): each.tolist()
        for name, each in annotations.reset_index(names="obs_names").items()
    }
    return Matrix(str(path), values, names, down)


def _large_text(path: Path) -> Matrix | None:
    """One row of headings, and then a label and numbers in each row."""
    import polars as pl

    from prognos.data.formats.delimited import decode
    from prognos.data.formats.files import OPENERS

    def opened(file: IO[bytes]) -> IO[bytes]:
        opener = OPENERS.get(path.suffix.lower())
        return opener(file) if opener else file

    with path.open("rb") as file:
        stream, lines = opened(file), 0
        while piece := stream.read(PIECE):
            lines += piece.count(b"\n")
            limits.check_size(str(path), stream.tell())
    with path.open("rb") as file:
        stream = opened(file)
        if (head := decode(str(path), stream.readline())).startswith("!"):  # A GEO series matrix.
            return None
        separator, labels = max("\t,;", key=head.count), list[str]()
        header, width, values = (
            next(csv.reader([head], delimiter=separator)),
            0,
            np.zeros((0, 0), np.float32),
        )
        for names, cells in _pieces(stream, separator.encode()):
            if not width:
                width = cells[0].count(separator.encode()) + 1
                limits.check_shape(str(path), lines, width)
                values = np.empty((lines, width), np.float32)
            for place, row in enumerate(cells):
                if row.count(separator.encode()) + 1 != width or len(header) - width not in (0, 1):
                    raise InputError(
                        f"{path}, row {len(labels) + place + 2} does not have a cell for each "
                        "heading."
                    )
            text = b"\n".join([b"0", *cells, b"0"]).replace(separator.encode(), b"\n")
            numbers = pl.read_csv(
                text,
                has_header=False,
                schema={"": pl.Float32},
                separator="\t",
                decimal_comma=separator == ";" and b"," in text,
                null_values=[*GAPS, *map(str.upper, GAPS)],
            )
            values[len(labels) : len(labels) + len(cells)] = numbers.to_numpy()[1:-1].reshape(
                len(cells), width
            )
            labels += names
    return Matrix(str(path), values[: len(labels)], header[-width:], {header[0]: labels})


def _pieces(stream: IO[bytes], separator: bytes) -> Iterator[tuple[list[str], list[bytes]]]:
    """Some rows at a time: their labels, and the rest of each."""
    while lines := stream.readlines(PIECE):
        split = [
            line.rstrip(b"\r\n").partition(separator)
            for line in lines
            if line.strip(b"\r\n" + separator)
        ]
        if split:
            yield (
                [label.decode(errors="replace").strip('"') for label, _, _ in split],
                [rest for _, _, rest in split],
            )


LARGE_READERS = {".h5ad": _large_anndata} | dict.fromkeys(TEXT, _large_text)
