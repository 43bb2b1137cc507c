"""Filling, straightening and scaling numbers, a whole matrix at a time."""

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats
from prognos.knobs import Size, knob
from prognos.model.assay_forms import RowScores
from prognos.model.forms import Affine, Chain, Compress, Fill, Form, Linear
from prognos.sample import Sample
from prognos.steps.base import Step


class Impute(Step):
    """Fill gaps with the median, and flag them where they are common enough to learn from.

    With `keep_gaps`, for learners that handle gaps themselves, only the columns that are complete
    in training are filled: nothing could be learnt about their gaps. Otherwise a column
    that is complete gets its mean, unless values must be `real` ones.
    """

    keep_gaps: bool = False
    real: bool = False

    def fit(self, sample: Sample, rng: Generator) -> Form:
        x = sample.x
        values = x.mean(axis=0, dtype=float).astype(np.float32)
        gappy = np.flatnonzero(np.isnan(values))
        if self.keep_gaps:
            return Fill(values, gappy[:0])
        gappy = np.arange(x.shape[1]) if self.real else gappy
        known = len(x) - np.isnan(x[:, gappy]).sum(axis=0)
        ordered = np.sort(x[:, gappy].T)  # Gaps sort last.
        middle = np.take_along_axis(ordered, np.column_stack([(known - 1) // 2, known // 2]), 1)
        values[gappy] = np.nan_to_num(middle.mean(axis=1))
        return Fill(values, gappy[np.minimum(known, len(x) - known) >= max(3, len(x) // 200)])


class Unskew(Step):
    """Take logarithms of the columns with a long upper tail.

    Logarithms set in at `knee` times a column's geometric mean size, so zeros do no harm.
    """

    knee: float = knob(0.2, [0.02, 0.2, 1.0])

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


class Logarithm(Step):
    """One logarithm for all columns, if they hold raw intensities, counts or abundances.

    Those are told by a mean size far above the median. It sets in near the smallest sizes.
    """

    def fit(self, sample: Sample, rng: Generator) -> Form:
        # An odd stride, so that the cells come from all the columns.
        sizes = np.abs(sample.x.ravel()[:: 2 * (sample.x.size // 100_000) + 1])
        if not sizes.any():
            return Chain(())
        small, middle = np.quantile(sizes[sizes > 0], [0.2, 0.5])
        if sizes.mean() < 1.6 * middle:
            return Chain(())
        return Compress(np.full(1, 1 / small, np.float32))


class Standardise(Step):
    """Centre, scale to unit variance, and hold values within `limit` deviations.

    A 0/1 column is scaled as if at least `rarest` of the rows had each value, so that a penalty
    holds back rare findings more than common ones. To `soften` adds that many times the median
    deviation to each column's, so that columns that barely vary are not blown up to full size.
    """

    limit: float = knob(4.0, [2.5, 4.0, 8.0])
    rarest: float = 0.15
    soften: float = knob(0.0, [0.0, 2.0])

    def fit(self, sample: Sample, rng: Generator) -> Form:
        x = sample.x
        centre = x.mean(axis=0, dtype=float).astype(np.float32)
        centred = x - centre
        variance = np.einsum("ij,ij->j", centred, centred, dtype=float) / len(x)
        varies = variance > (1e-7 * centre.astype(float)) ** 2 + 1e-70
        deviation = np.sqrt(variance)
        if self.soften and varies.any():
            gain = varies / (deviation + self.soften * np.median(deviation[varies]))
            gain /= np.sqrt(np.mean((gain * deviation) ** 2))
        else:
            floor = np.sqrt(self.rarest * (1 - self.rarest)) * _steps(x)
            gain = varies / np.where(varies, np.maximum(deviation, floor), 1)
        return Affine(centre, gain.astype(np.float32), self.limit)


class Normalise(Step):
    """Centre and scale each sample across its own columns, as array and library sizes call for."""

    def fit(self, sample: Sample, rng: Generator) -> Form:
        return RowScores()


class Whiten(Step):
    """Decorrelate standardised columns, so that small differences between look-alikes show."""

    ridge: float = knob(0.01, [0.001, 0.01, 0.2])

    def cost(self, size: Size) -> float:
        return 5e-4 + 1e-10 * size.cells * size.columns + 1e-9 * size.columns**3

    def fit(self, sample: Sample, rng: Generator) -> Form:
        variances, axes = np.linalg.eigh(sample.x.T @ sample.x / len(sample.x))
        weights = axes / np.sqrt(np.maximum(variances, 0) + self.ridge) @ axes.T
        return Linear(weights, np.zeros(len(weights), np.float32))


def _steps(x: Floats) -> Floats:
    """The distance between each column's two values, or 0 if it has more."""
    first = np.sort(x[:8].T)
    maybe = np.flatnonzero(np.count_nonzero(np.diff(first), axis=1) <= 1)
    few, steps = x.take(maybe, axis=1), np.zeros(x.shape[1])
    low, high = few.min(axis=0), few.max(axis=0)
    steps[maybe] = (high - low) * ((few == low) | (few == high)).all(axis=0)
    return steps
