"""A file of what tests cost: a row for each predictor, with its cost and perhaps its test."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from prognos.data.cells import category_key
from prognos.data.columns import Number
from prognos.data.readers import read_table
from prognos.data.table import Table
from prognos.errors import InputError, did_you_mean

MOST_TESTS = 40


@dataclass(frozen=True)
class Test:
    cost: float
    columns: tuple[str, ...]


def read_costs(path: Path, cohort: Table, predictors: tuple[str, ...]) -> dict[str, Test]:
    """Those that cost anything, and give a predictor. Rows of one test pay for it once."""
    table = read_table(path)
    cost, column, test = (
        next((j for j, name in enumerate(table.names) if re.search(words, name, re.I)), None)
        for words in ("cost|price", "column|predictor|feature|variable|^name$", "test|panel")
    )
    if column is None:
        column, test = test, None
    if cost is None or column is None or cost == column:
        raise InputError(
            f"{path} needs the headings 'column' and 'cost', and may have 'test', to name the "
            "columns that one test gives together (--costs)."
        )
    prices = Number().read(table, cost, [])
    table.demand(cost, np.isfinite(prices) & (prices >= 0), "a cost is missing or negative")
    names = table.cells(column).as_written()
    labels = names if test in (None, cost) else table.cells(test or 0).as_written()
    tests: dict[str, tuple[str, Test]] = {}
    usable = set(predictors)
    owners: dict[str, str] = {}
    for row, (name, label, price) in enumerate(zip(names, labels, prices.tolist(), strict=True)):
        try:
            found = [cohort.names[j] for j in sorted(cohort.matching([str(name)], "costs"))]
        except InputError:
            advice = did_you_mean(str(name), cohort.names)
            raise InputError(
                f"{table.place(column, row)}: the cohort has no column {name!r}. {advice}"
            ) from None
        key = category_key(label or name)
        spelled, known = tests.get(key, (str(label or name).strip(), Test(price, ())))
        if known.cost != price or any(owners.setdefault(each, key) != key for each in found):
            raise InputError(
                f"{table.place(cost, row)}: {spelled!r} has another cost, or test, above."
            )
        tests[key] = (
            spelled,
            Test(price, (*known.columns, *(each for each in found if each in usable))),
        )
    paid = {name: test for name, test in tests.values() if test.cost and test.columns}
    if not 0 < len(paid) <= MOST_TESTS:
        raise InputError(
            f"{path} prices {len(paid)} tests that give a predictor, and --costs takes from 1 to "
            f"{MOST_TESTS}. A 'test' column groups the columns that are ordered together."
        )
    return paid
