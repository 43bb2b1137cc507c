"""Weka's ARFF, through `liac-arff`."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from prognos.data.formats.delimited import decode
from prognos.data.formats.files import content, library
from prognos.data.frames import from_pandas
from prognos.data.request import Request
from prognos.data.table import Table

DATE_TYPE = re.compile(r"""^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)date\b.*""", re.I | re.M)


def read(path: Path, request: Request) -> Table:
    # The library has no date type, so dates come as text and are read as any others are.
    text = DATE_TYPE.sub(r"\1string", decode(str(path), content(path)))
    parsed = library("arff", path).loads(text)
    frame = pd.DataFrame(parsed["data"], columns=[name for name, _ in parsed["attributes"]])
    table = from_pandas(frame, request.verbatim, str(path))
    nominal: dict[int, dict[str, str]] = {
        j: {} for j, (_, kind) in enumerate(parsed["attributes"]) if isinstance(kind, list)
    }
    return replace(table, labels=nominal)
