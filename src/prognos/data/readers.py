"""The one door for tables: a path or a frame in, a `Table` out."""

import bz2
import gzip
import io
import lzma
import os
import zlib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import IO, Any

from prognos.data.frames import from_pandas, from_polars, is_frame
from prognos.data.table import Table
from prognos.errors import InputError

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read_table(data: Any, verbatim: Collection[str] = ()) -> Table:
    """Columns named in `verbatim`, such as ids and labels, keep their spelling even if numbers."""
    if isinstance(data, Table):
        return data
    if is_frame(data, "pandas"):
        return from_pandas(data, verbatim)
    if is_frame(data, "polars"):
        return from_polars(data, verbatim)
    if not isinstance(data, str | os.PathLike):
        kind = type(data).__name__
        raise InputError(f"A table is a path, or a pandas or Polars DataFrame; not a {kind}.")
    path = Path(data).expanduser()
    suffixes = [suffix.lower() for suffix in path.suffixes]
    if {".parquet", ".pq"} & set(suffixes[-2:]):
        return _read_parquet(str(path), _content(path), verbatim)
    from prognos.data.delimited import read_delimited

    return read_delimited(str(path), _content(path), verbatim)


def _content(path: Path) -> bytes:
    try:
        file: IO[bytes]
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            return file.read()
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {cause}.") from None


def _read_parquet(source: str, content: bytes, verbatim: Collection[str]) -> Table:
    import polars as pl

    try:
        frame = pl.read_parquet(io.BytesIO(content))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{source} is not a sound Parquet file: {error}") from None
    return from_polars(frame, verbatim, source)
