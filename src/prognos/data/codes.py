"""Codes that stand for a label, or for a missing value."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from prognos.arrays import Floats, how_many
from prognos.data.cells import category_key, fold_case, number
from prognos.data.schema import Schema
from prognos.data.table import Cells, Table
from prognos.errors import InputError

NO_ANSWER = re.compile(
    r"missing|unknown|refused|(do not|don'?t) know|no answer"
    r"|not (applicable|available|done|known|recorded|reported|stated)|unknown / not reported"
)
NINES = (9, 99, 999, 9999, 99999, 999999, -1, -9, -99, -999, -9999)


def with_labels(table: Table, labels: Mapping[str, Mapping[Any, str]]) -> Table:
    """A column whose values all have labels becomes a category of them.

    Where only some have, as the ends of a scale do, it stays a number, and a code that is
    labelled "unknown" or the like is a gap.
    """
    texts, keyed, missing = dict(table.texts), dict(table.labels), list(table.missing)
    for name, given in labels.items():
        if (column := table.find(name)) is None:
            continue
        meaning = {category_key(code): str(label) for code, label in given.items()}
        blank = {code for code, label in meaning.items() if NO_ANSWER.fullmatch(fold_case(label))}
        missing += [f"{table.names[column]}={code}" for code in sorted(blank)]
        cells = _without(table.cells(column), blank | {""})
        keys = [category_key(value) for value in cells.values]
        texts[column] = cells
        if sum(key not in meaning for key in keys) <= len(keys) / 4:
            texts[column] = Cells(cells.codes, [meaning.get(key, key) for key in keys])
            keyed[column] = meaning
    return replace(table, texts=texts, labels=keyed, missing=tuple(missing))


def without_codes(table: Table, rules: Iterable[str], required: bool = True) -> Table:
    """The table with gaps for `CODE` in any column, and for `COLUMN=CODE` in that one.

    New patients need not have every column that training had, so then none is `required`.
    """
    texts, numbers = dict(table.texts), table.numbers.copy()
    for rule in rules:
        name, _, code = rule.rpartition("=")
        try:
            columns = list(table.matching([name or "*"], "missing"))
        except InputError:
            if required:
                raise
            continue
        key, value = category_key(code), number(fold_case(code), ".")
        if value is not None:
            # A file that was stored in single precision holds 99.9 only nearly.
            coded = np.isclose(numbers[:, columns], value, rtol=1e-7, atol=0)
            numbers[:, columns] = np.where(coded, math.nan, numbers[:, columns])
        for column in texts.keys() & columns:
            spelled = map(category_key, texts[column].values)
            keys = {
                text
                for text in spelled
                if value is not None and number(text, table.decimal or ".") == value
            }
            label = table.labels.get(column, {}).get(key, key)
            texts[column] = _without(texts[column], keys | {key, category_key(label)})
    return replace(table, texts=texts, numbers=numbers)


def numeric_codes(schema: Schema, rules: Iterable[str]) -> list[Floats]:
    """For each rule about numbers, its code at the places of the columns that it is for."""
    found = []
    names = Table("", list(schema.names), np.zeros((0, len(schema.names))), {}, np.zeros(0, int))
    for name, _, code in (rule.rpartition("=") for rule in rules):
        with suppress(InputError):
            if (value := number(fold_case(code), ".")) is not None:
                codes = np.full(len(schema.names), np.nan, np.float32)
                codes[list(names.matching([name or "*"], "missing"))] = value
                found.append(np.where(schema.levels() == 0, codes, np.nan))
    return found


def suspect_codes(x: Floats) -> dict[int, float]:
    """For each column that has one, a value that looks like an undeclared code for "missing".

    That is a run of nines, or a zero, that several rows share and that lies far outside the rest.
    """
    return {
        column: float(ends[column])
        for ends in (np.fmax.reduce(x), np.fmin.reduce(x))
        for column in np.flatnonzero(np.isin(ends, (0, *NINES))).tolist()
        if _stands_apart(float(ends[column]), x[:, column])
    }


def _stands_apart(code: float, values: Floats) -> bool:
    # Surveys pair 9, 99 and so on ("don't know") with 7, 77 and so on ("refused").
    companion = code / 9 * 7 if code > 0 else 0
    rest = values[~np.isnan(values) & (values != code) & (values != companion)]
    if len(rest) < len(values) / 4 or np.ptp(rest) == 0:
        return False
    low, high = np.quantile(rest, [0.01, 0.99])
    apart = max(code - rest.max(), rest.min() - code) / (high - low or np.ptp(rest))
    if code > 0:
        return bool(apart >= 1)
    if np.count_nonzero(values == code) < 2:
        return False
    if code == 0:
        return bool(rest.min() > 0 and apart > 1 / 8 and how_many(rest) > 20)
    return bool(apart >= 1 or (rest.min() >= 0 and how_many(rest) > 2))


def _without(cells: Cells, keys: set[str]) -> Cells:
    kept = [category_key(value) not in keys for value in cells.values]
    codes = cells.spread(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(int)
    return Cells(codes, [value for value, stays in zip(cells.values, kept, strict=True) if stays])
