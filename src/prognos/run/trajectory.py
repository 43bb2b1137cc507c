"""Drawing one patient's trajectory."""

import os
from pathlib import Path
from typing import Any

from prognos.data.writing import write_whole
from prognos.errors import InputError
from prognos.explain.trajectory import Trajectory
from prognos.model.model import Model
from prognos.run.patients import rows_of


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
        raise InputError(
            "Only a model of --events has trajectories to draw, and one of --images, --signals or "
            "--text maps."
        )
    model = model.at(horizons)
    rows, x, history = model.inputs(table, **files)
    name, own = rows_of(rows, model.id, patient)
    assert history
    found = Trajectory.of(model, history.take(own), x[own])
    if out:
        from prognos.report.trajectory import page  # It loads the plotting library.

        write_whole(Path(out).expanduser(), page(model, name, found).encode(), private=True)
    return found
