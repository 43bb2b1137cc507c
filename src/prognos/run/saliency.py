"""Drawing what one patient's images, signals and notes add to their prediction."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from prognos.data.writing import write_whole
from prognos.errors import InputError
from prognos.executor import threads
from prognos.explain.saliency import Saliency
from prognos.model.model import Model
from prognos.run.patients import rows_of

MOST_ROWS = 6


def saliency(
    model: Model,
    table: Any,
    patient: object = None,
    out: str | os.PathLike[str] | None = None,
    horizons: Any = (),
    sheet: str | None = None,
    **files: Any,
) -> list[Saliency]:
    """A map of each of a patient's images, signals and notes. With `out`, they are drawn as a page.

    `patient` is an id, or a row's number if the model has none. The rest is as in `predict`.
    """
    if not model.media:
        raise InputError("Only a model of --images, --signals or --text has maps to draw.")
    model = model.at(horizons)
    whole = model.table(table, sheet)
    name, own = rows_of(whole, model.id, patient)
    rows, x, _ = model.inputs(whole.take(own[:MOST_ROWS]), **files)
    with threads(None) as executor:
        found = [
            Saliency.of(model, medium, item, np.asarray(x[row : row + 1])[0], executor)
            for medium in model.media
            for row, item in list(medium.each(rows, list, executor))
        ]
    if not found:
        raise InputError(f"{whole.source} has no image, signal or note for {name!r}.")
    if out:
        from prognos.report.saliency import page  # It loads the plotting library.

        write_whole(Path(out).expanduser(), page(model, name, found).encode(), private=True)
    return found
