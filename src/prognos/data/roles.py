"""What each column is, and whether it may be a predictor."""

import re
from dataclasses import dataclass

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.data.cells import fold_case
from prognos.data.columns import GLANCE, SHARED_BY, Category, Date, Kind, Number
from prognos.data.identifiers import could_identify, why_identifier
from prognos.data.table import Table

PAIR = re.compile(r"\d+ ?/ ?\d+")

CONSTANT = "constant"
EMPTY = "empty"
FREE_TEXT = "free text"
UNSHARED = "an identifier, or categories that too few patients share"
SPARSE = "known for fewer than five rows"
RARE = "no value is shared by five patients"
PAIRED = "two numbers in each cell, as in 120/80: split it into two columns"


@dataclass(frozen=True)
class Roles:
    kinds: dict[int, Kind]
    """For the usable columns that are not plain numbers."""
    excluded: dict[int, str]
    """Why each unusable column is so."""


def infer(table: Table, columns: list[int], patients: Ints, kept: set[int]) -> Roles:
    """Columns in `kept` are not suspected of being identifiers."""
    roles = Roles({}, {})
    whole = could_identify(table)
    for column in columns:
        reason = table.withheld.get(column) or (whole[column] and why_identifier(table, column))
        if reason and column not in kept:
            roles.excluded[column] = reason
        elif column in table.texts:
            measure = Number.recognise(table, column) or Date.recognise(table, column)
            kind = measure or Category.learn(table, column, patients)
            reason = isinstance(kind, Category) and _unusable(table, column, kind)
            if reason and column not in kept:
                roles.excluded[column] = reason
            elif kind != Number():
                roles.kinds[column] = kind
    return roles


def unvarying(x: Floats) -> dict[int, str]:
    """The encoded columns that say too little. One value among gaps is a tick box, and stays."""
    known = len(x) - np.isnan(x).sum(axis=0)
    # A column's stored median must not be one patient's own value.
    found = {j: SPARSE if known[j] else EMPTY for j in np.flatnonzero(known < SHARED_BY).tolist()}
    return found | dict.fromkeys(np.flatnonzero((x == x[:1]).all(axis=0)).tolist(), CONSTANT)


def _unusable(table: Table, column: int, kind: Category) -> str | None:
    """Why text is no category. A name that a few patients share does not make it one."""
    cells = table.texts[column]
    varied = len(cells.values) > max(50, np.count_nonzero(cells.codes >= 0) / 2)
    if (kind.levels or len(cells.values) == 1) and not varied:
        return None
    texts = [fold_case(value) for value in cells.values[:GLANCE]]
    if np.mean([bool(PAIR.fullmatch(text)) for text in texts]) > 0.8:
        return PAIRED
    if np.mean([len(text.split()) for text in texts]) >= 4:
        return FREE_TEXT
    return UNSHARED if len(texts) > 5 else RARE
