"""Parquet, through Polars."""

from pathlib import Path

import polars as pl

from prognos.data import limits
from prognos.data.formats.files import content
from prognos.data.frames import from_polars
from prognos.data.request import Request
from prognos.data.table import Table


def read(path: Path, request: Request) -> Table:
    lazy = pl.scan_parquet(content(path))
    limits.check_shape(
        str(path), lazy.select(pl.len()).collect().item(), lazy.collect_schema().len()
    )
    return from_polars(lazy.collect(), request.verbatim, str(path))
