"""The training rows of one fold: all that a step or a learner may see."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from prognos.annotations import Annotations
from prognos.arrays import Array, Floats, Grid, Ints, Mask
from prognos.clock import Deadline, OutOfTimeError
from prognos.losses import LOSSES, Loss
from prognos.losses.offsets import Offset, within_batches
from prognos.screen import Screen
from prognos.tasks import Task
from prognos.tasks.base import Expansion

FEWEST_HIDDEN = 3
"""Fits that differ by fewer patients would give them away, by the means that they store."""


@dataclass(frozen=True)
class Sample:
    x: Floats
    levels: Ints
    """How many codes each column has, or 0 for a number."""
    task: Task
    y: Array
    weights: Floats
    groups: Ints
    deadline: Deadline
    about: Annotations
    owners: Ints
    """Which of the table's columns each column was made from, or -1 if from several."""
    batches: Ints | None = None
    loss_name: str | None = None
    """If not the task's usual one."""
    offsets: Floats | None = None
    """Scores of the usual loss that another candidate already gives."""
    screen: Screen | None = None
    grid: Grid | None = None
    trained: dict[Any, Any] = field(default_factory=dict)
    """The networks that were trained on these rows, for their children to start from."""

    @property
    def laid_out(self) -> Grid:
        """Columns that are no grid, or no longer one, are the channels of a single pixel."""
        width = self.x.shape[1]
        return self.grid if self.grid and math.prod(self.grid) == width else (1, 1, width)

    @property
    def screened(self) -> Screen:
        if self.screen is None:  # There was no time for it.
            raise OutOfTimeError
        return self.screen

    def showing(self, x: Floats, owners: Ints | None = None) -> Sample:
        """The same rows, described by other columns, all numbers."""
        owners = np.full(x.shape[1], -1) if owners is None else owners
        return replace(self, x=x, levels=np.zeros(x.shape[1], int), owners=owners)

    def take(self, rows: Ints) -> Sample:
        batches = None if self.batches is None else self.batches[rows]
        own = {name: getattr(self, name)[rows] for name in ("x", "y", "weights", "groups")}
        offsets = None if self.offsets is None else self.offsets[:, rows]
        return replace(self, **own, batches=batches, offsets=offsets)

    @property
    def given(self) -> Mask:
        """The columns that come from a forced column or a covariate."""
        return np.isin(self.owners, np.append(self.about.forced, self.about.covariates))

    @cached_property
    def loss(self) -> Loss:
        loss = LOSSES[self.loss_name or self.task.loss](self.task, self.y, self.weights)
        loss = loss if self.batches is None else within_batches(loss, self.batches)
        return loss if self.offsets is None else Offset(loss, self.offsets)

    @property
    def null(self) -> Floats:
        """The constant model's scores."""
        return self.loss.null

    def expand_null(self) -> Expansion:
        return self.loss.expand(np.repeat(self.null[:, None], len(self.y), axis=1))

    def levels_for(self, scores: Floats) -> Floats:
        """What to add to each of these scores to fit best, by a few damped Newton steps."""
        added = self.null - scores.mean(axis=1)
        for _ in range(10):
            around = self.loss.expand(scores + added[:, None])
            step = around.gradient.sum(axis=1) / (around.curvature.sum(axis=1) + 1)
            added -= np.clip(0.7 * step, -1, 1)
        return added

    def association(self) -> Floats:
        """Each column's score statistic against the outcome; the columns must be standardised."""
        around = self.expand_null()
        spread = np.maximum(np.square(around.gradient).sum(axis=1, keepdims=True), 1e-12)
        statistic: Floats = (np.square(around.gradient @ self.x) / spread).sum(axis=0)
        return statistic


def enriched(strata: Ints, most: int) -> tuple[Ints, Floats]:
    """About so many rows, as evenly from the strata as can be, and how many each stands for."""
    sizes = np.bincount(strata)
    if len(strata) <= most:
        return np.arange(len(strata)), np.ones(len(strata))
    ordered = np.sort(sizes[sizes > 0])
    cap = ((most - np.cumsum(ordered) + ordered) / np.arange(len(ordered), 0, -1)).max()
    taken = np.minimum(sizes, int(cap))
    order, ends = np.argsort(strata, kind="stable"), np.cumsum(sizes)
    each = zip(ends - sizes, sizes, taken, strict=True)
    rows = np.sort(
        np.concatenate([order[start + np.arange(n) * size // max(n, 1)] for start, size, n in each])
    )
    return rows, (sizes / np.maximum(taken, 1))[strata[rows]]
