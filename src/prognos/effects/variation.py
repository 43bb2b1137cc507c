"""Whether an effect varies between patients, and with what."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from prognos.arrays import Floats, Ints, Mask
from prognos.effects.contrast import Contrast
from prognos.effects.marks import FEWEST, by_column, marks, z_scores

PAIRS = np.sqrt(2)
"""Across folds each pair of patients is counted twice, once for each as the held-out one."""


@dataclass(frozen=True)
class Variation:
    columns: Floats
    """Each column's p-value as a modifier, adjusted for the number of tests."""
    strengths: Floats
    """And its absolute z-score."""
    predicted: float
    """The one-sided p-value that the held-out predictions rank the effects rightly."""

    @classmethod
    def of(cls, contrast: Contrast, held_out: Floats) -> Variation:
        fitter = contrast.outcomes.fitter
        weights, pulls = _pulls(contrast, np.ones(len(held_out), bool))
        strengths, counts = strengths_among(contrast, np.ones(len(held_out), bool))
        # Each fold's level is fitted to the others, and so runs against its own.
        folds = fitter.fold_of
        levels = np.bincount(folds, weights * held_out) / np.bincount(folds, weights)
        about = held_out - levels[folds]
        about *= np.ptp(about) > 1e-6 * np.abs(held_out).max()
        (z,) = z_scores((pulls * about)[:, None], fitter.cohort.groups)
        # Šidák's correction holds for two-sided normal tests, however they correlate.
        each = np.minimum(2 * ndtr(-strengths), 1 - 1e-12)
        columns = -np.expm1(max(counts.sum(), 1) * np.log1p(-each))
        return cls(columns, strengths, float(ndtr(-z / PAIRS)))

    @property
    def p_value(self) -> float:
        """Either test may speak, at half the level."""
        return min(2 * float(self.columns.min()), 2 * self.predicted, 1.0)


def _pulls(contrast: Contrast, rows: Mask) -> tuple[Floats, Floats]:
    """The R loss's weights on these rows, and each row's pull away from a constant effect."""
    target = contrast.residualised()
    weights = target.weights * contrast.outcomes.fitter.cohort.weights * rows
    return weights, weights * (target.values - np.average(target.values, weights=weights))


def strengths_among(contrast: Contrast, rows: Mask) -> tuple[Floats, Ints]:
    """Each column's score test as a modifier, from these rows alone, and how many it took."""
    fitter, owners, found = contrast.outcomes.fitter, [], []
    weights, pulls = _pulls(contrast, rows)
    sides = [rows & (contrast.sides == side) for side in (1, -1)]
    for owner, x in marks(fitter.table):
        about = x - np.average(x, axis=0, weights=weights)
        # A mark that few patients of one side bear says nothing of an effect among them.
        borne = [np.minimum((about[s] > 0).sum(axis=0), (about[s] < 0).sum(axis=0)) for s in sides]
        enough = np.min(borne, axis=0) >= FEWEST / 2
        owners.append(owner[enough])
        found.append(z_scores(pulls[:, None] * about[:, enough], fitter.cohort.groups))
    return by_column(owners, found, len(fitter.table.names))
