"""Tables and files out."""

import io
import os
import re
import secrets
from pathlib import Path
from typing import Any

import numpy as np

from prognos.arrays import Array
from prognos.data.cells import is_number
from prognos.data.frames import to_polars
from prognos.errors import writing_to

FORMULA = re.compile(r"\s*(=|[-+@].*\w)", re.S)


def csv_bytes(columns: dict[str, Array], separator: str = ",") -> bytes:
    """Text that a spreadsheet would run as a formula is led by an apostrophe."""
    inert = {}
    for name, values in columns.items():
        is_text = values.dtype.kind in "OU"
        inert[_inert(name)] = (
            np.array(list(map(_inert, values.tolist())), object) if is_text else values
        )
    return to_polars(inert).write_csv(separator=separator).encode()


def _inert(cell: Any) -> Any:
    runs = isinstance(cell, str) and FORMULA.match(cell) and not is_number(cell)
    return f"'{cell}" if runs else cell


def write_table(path: Path, columns: dict[str, Array]) -> None:
    """Write CSV, or TSV or Parquet if the name says so. It appears whole, for its owner only."""
    if path.suffix.lower() == ".parquet":
        to_polars(columns).write_parquet(buffer := io.BytesIO())
        content = buffer.getvalue()
    else:
        content = csv_bytes(columns, "\t" if path.suffix.lower() == ".tsv" else ",")
    write_whole(path, content, private=True)


def write_whole(path: Path, content: bytes, private: bool) -> None:
    draft = path.with_name(f".prognos-{secrets.token_hex(4)}")
    with writing_to(path):
        if path.exists() and not path.is_file():  # A device or a pipe must not be replaced.
            path.write_bytes(content)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            write_durably(draft, content, private)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_durably(path: Path, content: bytes, private: bool) -> None:
    mode = 0o600 if private else 0o666
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
