"""Which rows are one patient's, whether or not the user said so."""

from dataclasses import dataclass

import numpy as np

from prognos.arrays import Array, Ints, how_many
from prognos.data.groups import linked, sameness
from prognos.data.identifiers import could_identify, patient_columns, settles_outcome
from prognos.data.table import Table
from prognos.errors import counted

MOST_SEARCHED = 500


@dataclass(frozen=True)
class Grouping:
    groups: Ints
    unnamed_ids: list[int]
    """Text columns that only their values show to be ids."""
    notes: list[str]


def group_rows(table: Table, given: list[int], others: list[int], y: Array | None) -> Grouping:
    """Tie rows by the `given` columns, and by any of the `others` that names patients."""
    suspects = patient_columns(table, others)
    unnamed = [] if y is None else _settling(table, sorted(set(others) - set(suspects)), y)
    groups: Ints = np.arange(len(table))
    notes = []
    for column in dict.fromkeys(given + suspects + unnamed):
        codes, filled_down = _filled_down(sameness(table.cells(column)))
        count = how_many(codes[codes >= 0])
        if count == np.count_nonzero(codes >= 0):
            continue
        joined = linked(groups, codes)
        # A suspect that cuts across the patients, as a visit's number does, names none of them.
        crosses = joined.max() + 1 < min(count, groups.max() + 1) / 2
        if column in given or (not crosses and joined.max() < groups.max()):
            groups = joined
            notes.append(
                f"Rows that share a value of {table.names[column]!r} ({counted(count, 'value')}) "
                "stay together in every split."
                + " Rows without one go with the row above."
                * filled_down
            )
    return Grouping(groups, [column for column in unnamed if column in table.texts], notes)


def _settling(table: Table, columns: list[int], y: Array) -> list[int]:
    whole = could_identify(table)
    searched = [
        c for c in columns if whole[c] and (c in table.texts or len(columns) <= MOST_SEARCHED)
    ]
    top = table.take(np.arange(min(len(table), 20_000)))
    return [c for c in searched[:MOST_SEARCHED] if settles_outcome(top.cells(c), y[: len(top)])]


def _filled_down(codes: Ints) -> tuple[Ints, bool]:
    """Where many ids are blank, they were likely written only on each patient's first row."""
    if np.mean(codes < 0) < 0.2:
        return codes, False
    above = np.maximum.accumulate(np.where(codes < 0, 0, np.arange(len(codes))))
    filled = codes[above]
    if np.bincount(filled + 1).max() > len(codes) / 4:  # Then they are simply unknown.
        return codes, False
    return filled, True
