"""Finding the patient that a page is to be about."""

import numpy as np

from prognos.arrays import Ints
from prognos.data.cells import category_key
from prognos.data.table import Cells, Table
from prognos.errors import InputError


def rows_of(table: Table, id: str | None, patient: object) -> tuple[str, Ints]:
    """Their name as written, and their rows. Without an `id`, rows go by their numbers from 1."""
    count = len(table)
    cells = (
        table.cells(table.require(id, "id"))
        if id
        else Cells(np.arange(count), [*range(1, count + 1)])
    )
    keys = list(map(category_key, cells.values))
    if patient is None and len(set(keys)) > 1:
        raise InputError(
            f"{table.source} has {len(set(keys)):,} patients. Name one with --patient."
        )
    key = next(iter(keys), "") if patient is None else category_key(patient)
    if not len(own := np.flatnonzero(cells.spread([each == key for each in keys], False))):
        how = "" if id else " The model has no --id, so give a row's number."
        raise InputError(f"{table.source} has no patient {patient!r} (--patient).{how}")
    return str(cells.as_written()[own[0]]), own
