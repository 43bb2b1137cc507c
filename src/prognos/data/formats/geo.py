"""A GEO series matrix: probes in rows, under header lines that describe the samples."""

import csv
import re
from collections.abc import Collection

import pandas as pd
import polars as pl

from prognos.data import limits
from prognos.data.frames import from_matrix
from prognos.data.table import Table
from prognos.errors import InputError

BEGIN, END = "!series_matrix_table_begin\n", "!series_matrix_table_end"
FIELDS = re.compile(r"!Sample_(title|geo_accession|source_name_ch\d|characteristics_ch\d)\t(.*)")


def read_series_matrix(source: str, text: str, verbatim: Collection[str]) -> Table:
    header, _, rest = text.partition(BEGIN)
    body, ended, _ = rest.partition(END)
    if not ended:
        raise InputError(f"{source} ends before its matrix does. Download it again.")
    names, _, rows = body.partition("\n")
    if not rows.strip():
        raise InputError(
            f"{source} holds no measurements. For sequencing studies, GEO keeps them in the "
            "series' supplementary files."
        )
    samples = names.count("\t")
    limits.check_shape(source, samples, rows.count("\n"))
    schema = {"probe": pl.String} | dict.fromkeys(map(str, range(samples)), pl.Float64)
    gaps = ["null", "NULL", "NA", "N/A"]
    probes = pl.read_csv(
        body.encode(),
        has_header=False,
        skip_lines=1,
        separator="\t",
        schema=schema,
        null_values=gaps,
    )
    matrix = probes.drop("probe").to_numpy().T
    return from_matrix(
        source, probes["probe"].to_list(), matrix, _annotations(header, samples), verbatim
    )


def _annotations(header: str, samples: int) -> pd.DataFrame:
    """Characteristics are `name: value`, and a line may hold different names for each sample."""
    described: list[dict[str, str]] = [{} for _ in range(samples)]
    for field, line in FIELDS.findall(header):
        for sample, cell in zip(described, next(csv.reader([line], delimiter="\t")), strict=True):
            name, named, value = cell.partition(": ")
            if named and field.startswith("characteristics"):
                sample[name] = value
            elif cell:
                sample[field] = cell
    return pd.DataFrame(described)
