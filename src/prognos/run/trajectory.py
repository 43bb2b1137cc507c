"""Drawing one patient's trajectory."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from prognos.data.cells import category_key
from prognos.data.writing import write_whole
from prognos.errors import InputError
from prognos.explain.trajectory import Trajectory
from prognos.model.model import Model


def trajectory(
    model: Model,
    table: Any,
    patient: object = None,
    out: str | os.PathLike[str] | None = None,
    horizons: Any = (),
    **files: Any,
) -> Trajectory:
    """A patient's predictions over time, with their drivers. With `out`, it is drawn as a page.

    `patient` is an id, which is not needed if the table has only one. The rest is as in `predict`.
    """
    if not model.records:
        raise InputError("Only a model that was fitted with --events has trajectories to draw.")
    model = model.at(horizons)
    rows, x, history = model.inputs(table, **files)
    cells = rows.cells(rows.require(str(model.id), "id"))
    keys = list(map(category_key, cells.values))
    if patient is None and len(set(keys)) > 1:
        raise InputError(f"{rows.source} has {len(set(keys)):,} patients. Name one with --patient.")
    key = next(iter(keys), "") if patient is None else category_key(patient)
    if not len(own := np.flatnonzero(cells.spread([each == key for each in keys], False))):
        raise InputError(f"{rows.source} has no patient {patient!r} (--patient).")
    assert history
    found = Trajectory.of(model, history.take(own), x[own])
    if out:
        from prognos.report.trajectory import page  # It loads the plotting library.

        name = str(cells.as_written()[own[0]])
        write_whole(Path(out).expanduser(), page(model, name, found).encode(), private=True)
    return found
