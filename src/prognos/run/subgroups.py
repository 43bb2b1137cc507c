"""Columns that sort patients into sites or subgroups: a code for each row, and their names."""

import numpy as np

from prognos.arrays import Ints
from prognos.data.columns import Date, Number
from prognos.data.dates import spell
from prognos.data.groups import sameness
from prognos.data.table import Table
from prognos.learners.printable import rounded

MOST_VALUES = 8
"""A number with more is cut into thirds."""


def sites(table: Table, column: int, role: str) -> tuple[Ints, list[str]]:
    table.demand(
        column, sameness(table.cells(column)) >= 0, f"--{role} needs a {role} in every row"
    )
    return _by_value(table, column)


def subgroups(table: Table, column: int) -> tuple[Ints, list[str]]:
    kind = Number.recognise(table, column) or Date.recognise(table, column)
    if kind is None or len(table.cells(column).values) <= MOST_VALUES:
        return _by_value(table, column)
    values = kind.read(table, column, [])
    if not (known := np.isfinite(values)).any():
        return _by_value(table, column)
    cuts = np.quantile(values[known], [1 / 3, 2 / 3], method="lower")
    cuts = np.unique(rounded(cuts, np.full(2, np.ptp(cuts) / 5)))
    said = [spell(cut) if isinstance(kind, Date) else f"{cut:zg}" for cut in cuts]
    names = [f"≤ {said[0]}", *[f"> {said[0]} and ≤ {said[-1]}"] * (len(said) - 1), f"> {said[-1]}"]
    return np.where(known, np.searchsorted(cuts, values), len(names)), [*names, "missing"]


def _by_value(table: Table, column: int) -> tuple[Ints, list[str]]:
    """In the order of the alphabet."""
    cells = table.cells(column)
    found, first, codes = np.unique(sameness(cells), return_index=True, return_inverse=True)
    written = (
        f"{v:g}" if isinstance(v, float) and abs(v) < 1e6 else str(v).strip()
        for v in cells.as_written()[first]
    )
    names = [name if code >= 0 else "missing" for name, code in zip(written, found, strict=True)]
    order = np.argsort([name.casefold() for name in names])
    return np.argsort(order)[codes], [names[i] for i in order]
