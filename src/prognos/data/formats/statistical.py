"""SPSS, Stata and SAS files, through ReadStat. It turns declared missing codes into gaps."""

import io
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from prognos.data import limits
from prognos.data.codes import with_labels
from prognos.data.formats.files import content, library
from prognos.data.frames import from_polars
from prognos.data.request import Request
from prognos.data.table import Table

READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read(path: Path, request: Request) -> Table:
    name = next(READERS[s] for s in map(str.lower, reversed(path.suffixes)) if s in READERS)
    reader, data = getattr(library("pyreadstat", path), name), content(path)
    declared = {"user_missing": True} if name == "read_sav" else {}
    _, about = reader(io.BytesIO(data), metadataonly=True, output_format="polars", **declared)
    # The model remembers the codes, since a later CSV of the same data will not declare them.
    missing = tuple(
        f"{column}={code}"
        for column, ranges in about.missing_ranges.items()
        for each in ranges
        for code in _codes(each["lo"], each["hi"])
    )
    limits.check_shape(str(path), about.number_rows or 0, about.number_columns)
    frame, about = reader(io.BytesIO(data), output_format="polars")
    table = replace(from_polars(frame, request.verbatim, str(path)), missing=missing)
    return with_labels(table, about.variable_value_labels)


def _codes(low: Any, high: Any) -> list[Any]:
    """A single code, or the whole numbers in a short range."""
    if low == high:
        return [low]
    return list(range(math.ceil(low), math.floor(high) + 1)) if high - low < 20 else []
