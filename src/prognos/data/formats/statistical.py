"""SPSS, Stata and SAS files, through ReadStat. It turns declared missing codes into gaps."""

import io
from pathlib import Path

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
    _, about = reader(io.BytesIO(data), metadataonly=True, output_format="polars")
    limits.check_shape(str(path), about.number_rows or 0, about.number_columns)
    frame, about = reader(io.BytesIO(data), output_format="polars")
    return with_labels(from_polars(frame, request.verbatim, str(path)), about.variable_value_labels)
