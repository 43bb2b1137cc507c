"""R data frames saved by `saveRDS`, through `rdata`."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from prognos.data.codes import with_labels
from prognos.data.formats.files import decompressed, library
from prognos.data.frames import from_pandas
from prognos.data.request import Request
from prognos.data.table import Table
from prognos.errors import InputError

MAGIC = {b"\x1f\x8b": ".gz", b"BZ": ".bz2", b"\xfd7": ".xz"}
"""R compresses inside the file, whatever its name."""


def read(path: Path, request: Request) -> Table:
    rdata = library("rdata", path)
    with path.open("rb") as file:
        data = decompressed(path, MAGIC.get(file.read(2), ""))
    labels: dict[int, dict[Any, str]] = {}
    value_labels: dict[str, dict[Any, str]] = {}

    def labelled(values: Any, attributes: Mapping[str, Any]) -> Any:
        """What haven and Hmisc make of labelled columns from other programs."""
        values = (
            pd.Series(values).mask(pd.Series(values).isin(attributes.get("na_values", ()))).array
        )
        named: Any = attributes.get("labels")
        if hasattr(named, "coords"):
            labels[id(values)] = dict(
                zip(named.values, named.coords[named.dims[0]].values, strict=True)
            )
        return values

    def data_frame(columns: Mapping[str, Any], attributes: Mapping[str, Any]) -> Any:
        value_labels.update({name: labels[id(c)] for name, c in columns.items() if id(c) in labels})
        frame = rdata.conversion.dataframe_constructor(columns, attributes)
        return frame if frame.index.dtype.kind in "iu" else frame.reset_index(names="row name")

    constructors = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, _: pd.to_datetime(_numbers(days), unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(_numbers(seconds), unit="s"),
        "haven_labelled": labelled,
        "data.frame": data_frame,
    }
    with warnings.catch_warnings():
        # A class without a constructor, such as a tibble's, falls back on the next that it has.
        warnings.simplefilter("ignore")
        parsed = rdata.parser.parse_data(data, extension=".rds")
        frame = rdata.conversion.convert(parsed, constructors, default_encoding="utf-8")
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{path} holds no data frame. In R: saveRDS(as.data.frame(x), file)")
    table = from_pandas(frame, request.verbatim, str(path))
    table.numbers[np.isnan(table.numbers)] = np.nan  # R's NA is a NaN that makes NumPy warn.
    return with_labels(table, value_labels)


def _numbers(values: Any) -> Any:
    return np.ma.filled(np.ma.asarray(values, float), np.nan)
