"""A folder in the Medical Event Data Standard: Parquet shards under `data`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

import numpy as np
import polars as pl

from prognos.data.events.batches import ALWAYS, BIRTH, DEATH, Batch, Coded, Reader, Times, Variable
from prognos.data.formats.files import reading
from prognos.data.pieces import lazily, scanned
from prognos.errors import InputError

RESERVED = {"MEDS_BIRTH": BIRTH, "MEDS_DEATH": DEATH}
NEEDED = ("subject_id", "time", "code")


def shards(folder: Path) -> list[Path]:
    return sorted((folder / "data").rglob("*.parquet"))


@dataclass
class Meds(Reader):
    codes: Path = Path()

    @classmethod
    def at(cls, folder: Path) -> Meds:
        batches = (batch for path in shards(folder) for batch in _batches(path))
        return cls(batches, "subject_id", codes=folder / "metadata" / "codes.parquet")

    def labelled(self, variables: list[Variable]) -> list[Variable]:
        if not self.codes.exists():
            return variables
        with reading(self.codes, "a table of codes and their descriptions"):
            if "description" not in (known := scanned(self.codes)).collect_schema():
                return variables
            described = dict(known.select("code", "description").drop_nulls().collect().iter_rows())

        def labelled(variable: Variable) -> Variable:
            code, equals, value = variable.label.partition(" = ")
            if not described.get(code):
                return variable
            names = (variable.label, *variable.names)
            return replace(variable, label=described[code][:80] + equals + value, names=names)

        return list(map(labelled, variables))


def _batches(path: Path) -> Iterator[Batch]:
    with reading(path, "a Parquet file"):
        frame = scanned(path)
        schema = frame.collect_schema()
        if lacking := [name for name in NEEDED if name not in schema]:
            raise InputError(f"{path} has no column {lacking[0]!r}, which MEDS requires.")
        number, text = (
            (pl.col(name) if name in schema else pl.lit(None)).cast(kind).alias(name)
            for name, kind in (("numeric_value", pl.Float64), ("text_value", pl.String))
        )
        worded = pl.when(number.is_null()).then(text).alias("text_value")
        for table in lazily(frame.select(*NEEDED, number, worded), str(path)):
            times = Times.read(table, 1)
            times = replace(times, values=np.nan_to_num(times.values, nan=ALWAYS))
            coded, values = Coded.of(table.cells(2), _variable).valued(table, 4)
            values = np.where(np.isnan(table.numbers[:, 3]), values, table.numbers[:, 3])
            yield Batch(str(path), table.cells(0), times, coded, values)


def _variable(code: object) -> Variable:
    """A code can be named by its start, up to any `//`."""
    parts = str(code).split("//")
    starts = tuple(accumulate(parts, "{}//{}".format))
    if parts[0] in RESERVED:
        return replace(RESERVED[parts[0]], names=starts)
    return replace(Variable.named(code, f"all of {parts[0]}" * (len(parts) > 1)), names=starts)
