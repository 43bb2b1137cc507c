"""Filling, straightening and scaling numbers, a whole matrix at a time."""

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, Mask
from prognos.model.forms import Affine, Compress, Fill, Form
from prognos.sample import Sample
from prognos.steps.base import Step


class Impute(Step):
    """Fill gaps with the median, and flag them where they are common enough to learn from.

    With `keep_gaps`, for learners that handle gaps themselves, only the columns that are complete
    in training are filled: nothing could be learnt about their gaps.
    """

    keep_gaps: bool = False

    def fit(self, sample: Sample, rng: Generator) -> Form:
        x = sample.x
        values = x.mean(axis=0, dtype=float).astype(np.float32)
        gappy = np.flatnonzero(np.isnan(values))
        if self.keep_gaps:
            return Fill(values, gappy[:0])
        known = len(x) - np.isnan(x[:, gappy]).sum(axis=0)
        ordered = np.sort(x[:, gappy].T)  # Gaps sort last.
        middle = np.take_along_axis(ordered, np.column_stack([(known - 1) // 2, known // 2]), 1)
        values[gappy] = np.nan_to_num(middle.mean(axis=1))
        return Fill(values, gappy[np.minimum(known, len(x) - known) >= max(3, len(x) // 200)])


class Unskew(Step):
    """Take logarithms of the columns with a long upper tail.

    Logarithms set in at `knee` times a column's geometric mean size, so zeros do no harm.
    """

    knee: float = 0.2

    def fit(self, sample: Sample, rng: Generator) -> Form:
        x = sample.x[:: 1 + len(sample.x) // 5000]
        size = np.abs(x)
        nonzero = size > 0
        logs = np.log(size + ~nonzero).sum(axis=0)
        typical = np.exp(logs / np.maximum(nonzero.sum(axis=0), 1)).astype(np.float32)
        centred = (x - x.mean(axis=0)) / typical
        np.clip(centred, -1e9, 1e9, out=centred)
        squares = centred * centred
        skewed = (squares * centred).mean(axis=0) > 0.5 * squares.mean(axis=0) ** 1.5
        return Compress((np.where(skewed, 1 / self.knee, 1e-3) / typical).astype(np.float32))


class Standardise(Step):
    """Centre, scale to unit variance, and hold values within `limit` deviations.

    A 0/1 column is scaled as if at least `rarest` of the rows had each value, so that a penalty
    holds back rare findings more than common ones.
    """

    limit: float = 4.0
    rarest: float = 0.15

    def fit(self, sample: Sample, rng: Generator) -> Form:
        x = sample.x
        centre = x.mean(axis=0, dtype=float).astype(np.float32)
        centred = x - centre
        variance = np.einsum("ij,ij->j", centred, centred, dtype=float) / len(x)
        varies = variance > (1e-7 * centre.astype(float)) ** 2 + 1e-70
        if self.rarest:
            low, high = x.min(axis=0), x.max(axis=0)
            floor = (high - low).astype(float) ** 2 * self.rarest * (1 - self.rarest)
            variance = np.where(_two_valued(x, low, high), np.maximum(variance, floor), variance)
        gain = varies / np.sqrt(np.where(varies, variance, 1))
        return Affine(centre, gain.astype(np.float32), self.limit)


def _two_valued(x: Floats, low: Floats, high: Floats) -> Mask:
    return np.asarray(((x == low) | (x == high)).all(axis=0))
