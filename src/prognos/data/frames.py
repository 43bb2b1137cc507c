"""From pandas and Polars frames to a `Table`, and back. Neither is imported until it is met."""

import sys
from collections.abc import Collection
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import numpy as np

from prognos.arrays import Array, Floats, Ints, Mask
from prognos.data import limits
from prognos.data.table import Cells, Table, distinct_names, named_columns

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

SOURCE = "The table"
CELLS_AT_ONCE = 1 << 20
EXACT = 2.0**53
"""Whole numbers past this lose digits as floats, so they keep their spelling instead."""


def is_frame(data: object, library: str) -> bool:
    return library in sys.modules and isinstance(data, sys.modules[library].DataFrame)


def from_pandas(frame: pd.DataFrame, verbatim: Collection[str], source: str = SOURCE) -> Table:
    import pandas as pd

    limits.check_shape(source, *frame.shape)
    width = frame.shape[1]
    if levels := [name for name in frame.index.names if name is not None and name not in frame]:
        # A named index often holds the patient's id.
        frame = pd.concat(
            [frame.reset_index(drop=True), frame.index.to_frame(index=False)[levels]], axis=1
        )
    names = distinct_names(frame.columns.tolist())
    kinds = frame.dtypes.tolist()
    plain = np.array([kind.kind in "iuf" for kind in kinds], bool)
    plain[named_columns(names, verbatim)] = False
    numbers = np.full(frame.shape, np.nan, order="F")
    texts = {}
    numeric = np.flatnonzero(plain)
    numbers[:, numeric] = frame.take(numeric, axis=1).to_numpy(float, na_value=np.nan)
    other = np.flatnonzero(~plain | _too_long(numbers))
    step = max(1, CELLS_AT_ONCE // max(len(frame), 1))
    for start in range(0, len(other), step):
        columns = other[start : start + step]
        cells = frame.take(columns, axis=1).astype(object).to_numpy()
        for column, values in zip(columns.tolist(), cells.T, strict=True):
            try:
                codes, distinct = pd.factorize(values)
            except TypeError:  # Lists and the like cannot be hashed.
                codes, distinct = pd.factorize(np.array([str(value) for value in values], object))
            texts[column] = _cells(codes, distinct.tolist())
    declared: dict[int, dict[str, str]] = {
        j: {} for j in texts if isinstance(kinds[j], pd.CategoricalDtype)
    }
    rows, index = np.arange(1, len(frame) + 1), frozenset(range(width, len(names)))
    return Table(source, names, numbers, texts, rows, labels=declared, annotations=index)


def from_polars(frame: pl.DataFrame, verbatim: Collection[str], source: str = SOURCE) -> Table:
    import polars as pl

    limits.check_shape(source, *frame.shape)
    names, columns = distinct_names(frame.columns), frame.get_columns()
    plain = np.array([column.dtype.is_numeric() for column in columns], bool)
    plain[named_columns(names, verbatim)] = False
    numbers = np.full(frame.shape, np.nan, order="F")
    for column in np.flatnonzero(plain).tolist():
        series = columns[column]
        exotic = series.dtype.is_decimal() or series.dtype in (pl.Int128, pl.UInt128)
        numbers[:, column] = (series.cast(pl.Float64) if exotic else series).to_numpy()
    worded = np.flatnonzero(~plain | _too_long(numbers)).tolist()
    texts = {column: series_cells(columns[column]) for column in worded}
    declared: dict[int, dict[str, str]] = {
        j: {} for j in texts if isinstance(columns[j].dtype, pl.Categorical | pl.Enum)
    }
    return Table(source, names, numbers, texts, np.arange(1, len(frame) + 1), labels=declared)


def from_matrix(
    source: str,
    names: list[str],
    matrix: Floats,
    annotations: pd.DataFrame,
    verbatim: Collection[str],
) -> Table:
    """A matrix of measurements, followed by what is known of its samples."""
    about, width = from_pandas(annotations, verbatim, source), len(names)
    return replace(
        about,
        names=distinct_names([*names, *about.names]),
        numbers=np.hstack([matrix, about.numbers]),
        texts={width + j: cells for j, cells in about.texts.items()},
        labels={width + j: labels for j, labels in about.labels.items()},
        annotations=frozenset(range(width, width + len(about.names))),
    )


def series_cells(series: pl.Series) -> Cells:
    import polars as pl

    if series.dtype.is_nested() or series.dtype == pl.Object or len(series) < 100:
        found: dict[Any, int] = {None: -1}
        values = [str(v) if isinstance(v, list | dict) else v for v in series.to_list()]
        codes = [found.setdefault(value, len(found) - 1) for value in values]
        return _cells(np.array(codes, int), list(found)[1:])
    distinct = series.drop_nulls().unique(maintain_order=True)
    if distinct.is_empty():
        return Cells(np.full(len(series), -1), [])
    positions = pl.int_range(len(distinct), dtype=pl.Int32, eager=True)
    return _cells(
        series.replace_strict(distinct, positions, default=-1).to_numpy(), distinct.to_list()
    )


def _cells(codes: Ints, values: list[Any]) -> Cells:
    """Lengths of time count in days."""
    if values and isinstance(values[0], timedelta):
        values = [v / timedelta(days=1) if isinstance(v, timedelta) else v for v in values]
    return Cells(codes, values)


def _too_long(numbers: Floats) -> Mask:
    return np.asarray((np.abs(numbers[:100]) > EXACT).any(axis=0))


def frame_like(data: object, columns: dict[str, Array], aligned: bool = True) -> Any:
    """The columns as the kind of frame that `data` is, and as pandas for anything else."""
    if is_frame(data, "polars"):
        return to_polars(columns)
    import pandas as pd

    index, rows = None, len(next(iter(columns.values())))
    if aligned and isinstance(data, pd.DataFrame) and not rows % max(len(data), 1):
        index = data.index.repeat(rows // max(len(data), 1))  # A row for each of several outputs.
    return pd.DataFrame({name: _natural(values) for name, values in columns.items()}, index=index)


def to_polars(columns: dict[str, Array]) -> pl.DataFrame:
    import polars as pl

    return pl.DataFrame({name: _natural(values) for name, values in columns.items()}, strict=False)


def _natural(values: Array) -> Any:
    """Objects as a list, from which either library infers a proper type."""
    return values.tolist() if values.dtype == object else values
