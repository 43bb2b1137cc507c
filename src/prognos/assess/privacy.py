"""Which counts a published table must hide."""

import numpy as np

from prognos.arrays import Ints, Mask
from prognos.data.columns import SHARED_BY

SMALL, COVERING = f"<{SHARED_BY}", "†"


def tallied(cells: list[list[Ints]]) -> tuple[Ints, Ints]:
    """The rows in each cell, and the patients, from the group of each row."""
    rows = np.array([[len(cell) for cell in row] for row in cells])
    return rows, np.array([[np.count_nonzero(np.bincount(cell)) for cell in row] for row in cells])


def hidden(counts: Ints, patients: Ints) -> Mask:
    """For a table whose first column is the sum of the rest, and whose column sums are known.

    Counts of 1 to 4 patients are hidden, and then others, until no sum can give one away.
    """
    found = (counts > 0) & (patients < SHARED_BY)
    before = -1
    while before != found.sum():
        before = int(found.sum())
        for values, marks in *zip(counts, found, strict=True), *zip(counts.T, found.T, strict=True):
            others = np.flatnonzero(~marks & (values > 0))
            if marks.sum() == 1 and len(others):
                marks[others[values[others].argmin()]] = True
    return np.asarray(found)


def shown(counts: Ints, patients: Ints) -> list[list[int | str]]:
    """The counts, with a mark in place of each that is hidden."""
    return [
        [
            (SMALL if n < SHARED_BY else COVERING) if hide else n
            for n, hide in zip(row, hides, strict=True)
        ]
        for row, hides in zip(counts.tolist(), hidden(counts, patients), strict=True)
    ]


def columns_of(codes: Ints, labels: list[str]) -> tuple[Mask, list[str]]:
    """Who is in each column of a table: everyone, and each outcome if they are few and large."""
    members = codes == np.unique(codes)[:, None]
    if not 1 < len(members) <= 6 or members.sum(axis=1).min() < SHARED_BY:
        return np.ones((1, len(codes)), bool), ["All"]
    return np.vstack([members.any(axis=0), members]), [
        "All",
        *(labels[c] for c in np.unique(codes)),
    ]
