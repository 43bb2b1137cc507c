"""Whether a study's batches allow an answer, and how it is to be checked."""

import numpy as np

from prognos.arrays import Array, Ints
from prognos.errors import InputError
from prognos.tasks import Task

FEWEST_HELD_OUT = 5
LEAST_WITHIN = 0.02
"""Of the outcome's variance."""


def enough_to_hold_out(batches: Ints, task: Task, y: Array, place: str) -> bool:
    """Whether enough batches each have differing outcomes. If none has, the study is refused."""
    codes, labels = task.arms(y)
    values = 1.0 * (codes == np.unique(codes)[:, None]) if len(labels) > 1 else y[None]
    if not np.ptp(values):  # Every patient had the event, and only its time differs.
        values = y["time"][None]
    sizes = np.maximum(np.bincount(batches), 1)
    about = values - np.array([np.bincount(batches, each) / sizes for each in values])[:, batches]
    within = np.bincount(batches, np.square(about).sum(axis=0))
    if within.sum() <= LEAST_WITHIN * len(y) * values.var(axis=1).sum():
        raise InputError(
            f"{place} all but settles the outcome, so an effect of the batch cannot be told from a "
            "real one. Only samples that were run with both outcomes in one batch can answer this."
        )
    return bool(
        np.count_nonzero(within > 1e-9 * within.sum()) >= FEWEST_HELD_OUT
        and sizes.max() <= len(y) / 2
    )
