"""Stretches of a stay in which a blend may weigh its trials differently, each fading into the next.

This is stepwise model selection (Zhang, Jarrett and van der Schaar 2020), with soft steps.
"""

from dataclasses import dataclass, replace

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.cohort import Cohort
from prognos.data.schema import LARGEST
from prognos.model.branching import Combine
from prognos.model.forms import Affine, Chain, Form, Linear, Ramps, Select

CENTRES = (0.05, 0.5, 0.95)
"""As quantiles of the time since the start."""


@dataclass(frozen=True)
class Phases:
    form: Form
    """From the table's columns to how far a row is in each phase."""
    shares: Floats
    """What that gives for some rows, shaped `(phases, rows)`."""

    @classmethod
    def of(cls, cohort: Cohort, rows: Ints) -> Phases | None:
        if not cohort.about.summaries or (column := cohort.about.summaries.step) is None:
            return None
        times = cohort.table.x[np.ix_(rows, np.array([column]))]
        centres = np.unique([float(f"{each:.2g}") for each in np.quantile(times, CENTRES)])
        if (count := len(centres)) < 2:
            return None
        start, ones = centres[:-1].astype(np.float32), np.ones(count - 1, np.float32)
        slope = (1 / np.diff(centres)).astype(np.float32)
        rises = Ramps(np.zeros(count - 1, int), start, slope, ones)
        weights = np.eye(count, dtype=np.float32) - np.eye(count, k=-1, dtype=np.float32)
        first, weights[0] = weights[0].copy(), 0  # The ramps come after the time itself.
        hats = Chain((rises, Linear(weights, first)))
        return cls(
            Chain((Select(np.array([column]), len(cohort.table.names)), hats)), hats(times).T
        )

    def __len__(self) -> int:
        return len(self.shares)

    def take(self, rows: Ints) -> Phases:
        return replace(self, shares=self.shares[:, rows])

    def mixing(self, form: Form, bias: Floats) -> Form:
        """`form` gives each phase's scores in turn, less a `bias` shaped `(phases, width)`."""
        count, width = bias.shape
        scores = Chain(
            (
                form,
                Affine(-bias.ravel().astype(np.float32), np.ones(bias.size, np.float32), LARGEST),
            )
        )
        shares = Chain((self.form, Select(np.arange(count).repeat(width), count)))
        summed = Linear(
            np.tile(np.eye(width, dtype=np.float32), (count, 1)), np.zeros(width, np.float32)
        )
        return Chain((Combine("*", scores, shares), summed))
