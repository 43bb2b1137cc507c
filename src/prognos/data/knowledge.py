"""Files of what is known about features: the sets that they belong to, and their scores."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.data.cells import category_key
from prognos.data.columns import Number
from prognos.data.formats.delimited import decode
from prognos.data.formats.files import content, reading
from prognos.data.readers import read_table
from prognos.data.table import Table, distinct_names
from prognos.errors import InputError, listing

SMALLEST_SET, LARGEST_SET = 3, 500


def _lookup(names: Iterable[str]) -> dict[str, list[int]]:
    """Case does not matter, nor the file's name that leads a feature which two files have."""
    found: dict[str, list[int]] = {}
    for column, name in enumerate(names):
        for key in {category_key(name), category_key(name.partition(":")[2])} - {""}:
            found.setdefault(key, []).append(column)
    return found


def read_sets(path: Path, names: Sequence[str], genes: Sequence[str] = ()) -> dict[str, Ints]:
    """A GMT file has a line for each set: its name, a description and its members, between tabs.

    A member may also be one of `genes`, which has the gene of each column that is a variant.
    """
    with reading(path, "a GMT file"):
        text = decode(str(path), content(path.expanduser()))
    lines = [[cell.strip().strip('"') for cell in line.split("\t")] for line in text.split("\n")]
    if not (lines := [cells for cells in lines if any(cells[2:])]):
        raise InputError(
            f"{path} is not a GMT file, in which each line has a set's name, a description and its "
            "members, with tabs between."
        )
    known, sets, key_of = _lookup(genes) | _lookup(names), {}, cache(category_key)
    for name, cells in zip(distinct_names(cells[0] for cells in lines), lines, strict=True):
        members = [known[key] for key in set(map(key_of, cells[2:])) if key in known]
        columns = {column for member in members for column in member}
        if len(columns) >= SMALLEST_SET and len(members) <= LARGEST_SET:
            sets[name] = np.array(sorted(columns))
    if not sets:
        raise InputError(
            f"No set in {path} has from {SMALLEST_SET} to {LARGEST_SET} of the cohort's features. "
            "It has members such as "
            f"{listing(lines[0][2:5])}, and the cohort has {listing(names[-3:])}. Name them alike."
        )
    return sets


def read_scores(path: Path, names: Sequence[str]) -> Floats:
    """A feature that is not listed gets zero, or the lowest score if that is less."""
    scores = scores_in(read_table(path), names, "objective")
    scores = np.nan_to_num(scores, nan=float(np.nanmin(scores, initial=0)))
    if not np.ptp(scores):
        raise InputError(f"{path} gives all the cohort's features the same score.")
    return scores


def scores_in(table: Table, names: Sequence[str], option: str) -> Floats:
    """From a column of features and a column of scores. One that is not listed gets NaN."""
    path, known = table.source, _lookup(names)
    columns = range(len(table.names))
    keys = [[category_key(cell) for cell in table.cells(j).as_written()] for j in columns]
    named = max(columns, key=lambda j: sum(key in known for key in set(keys[j])))
    others = [j for j in columns if j != named]
    numbers = [j for j in others if j not in table.texts or Number.recognise(table, j)] or others
    if len(numbers) != 1:
        raise InputError(
            f"{path} needs a column of features and one column of scores, with headings "
            f"(--{option})."
        )
    values = Number().read(table, scored := numbers[0], [])
    table.demand(scored, ~np.isinf(values), "a score cannot be infinite")
    # A file without headings has lost its first row to them.
    if (
        category_key(table.names[named]) in known
        and table.names[scored].lstrip("-").replace(".", "").isdigit()
    ):
        raise InputError(f"{path} has no headings. Add a first row such as: feature,score")
    scores = np.full(len(names), np.nan)
    for key, value in zip(keys[named], values, strict=True):
        own = known.get(key, [])
        scores[own] = np.fmax(scores[own], value)
    if np.isnan(scores).all():
        raise InputError(
            f"{path} scores none of the cohort's features, such as {listing(names[-3:])}."
        )
    return scores
