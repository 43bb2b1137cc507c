"""Steps for images, signals and notes."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from prognos.annotations import View
from prognos.arrays import Floats, Ints
from prognos.data.columns import SHARED_BY
from prognos.knobs import Size
from prognos.model.forms import Affine, Chain, Fill, Form, Scale, Select
from prognos.model.media_forms import Convolutions, UnitRows, responses
from prognos.sample import Sample
from prognos.steps.base import Step
from prognos.steps.gate import From, applied

KERNELS, MOST_GAPS, SAMPLED = 84, 10, 40


class Viewed(From):
    """One view of a medium's part, whole and in order, in the rows that have it."""

    view: View = "raw"

    def open(
        self, x: Floats, rows: Ints, sample: Sample, shortlists: dict[int, Ints]
    ) -> tuple[Form, Sample]:
        part = sample.about.parts[str(self.part)]
        columns = np.append(sample.about.covariates, part.views[self.view])
        form = Chain((Select(columns, x.shape[1]),))
        own, grid = applied(form, x, rows), part.grid if self.view == "raw" else None
        sample = replace(sample, x=own, levels=sample.levels[columns], owners=columns, grid=grid)
        present = ~np.isnan(own[:, len(sample.about.covariates) :]).all(axis=1)
        if present.sum() < SHARED_BY:  # As when the one site that has any is left out.
            own[:, len(sample.about.covariates) :] = 0
            return form, sample
        return form, sample if present.all() else sample.take(np.flatnonzero(present))


class Described(From):
    """The whole table, with only the first view of each medium."""

    def open(
        self, x: Floats, rows: Ints, sample: Sample, shortlists: dict[int, Ints]
    ) -> tuple[Form, Sample]:
        later = [
            own for part in sample.about.parts.values() for own in list(part.views.values())[1:]
        ]
        fewer = sample.about.without(np.concatenate([np.zeros(0, int), *later]))
        form, opened = super().open(x, rows, replace(sample, about=fewer), shortlists)
        return form, replace(opened, about=sample.about)


class Blank(Step):
    """Fill gaps, such as a lead that came off, with the mean; or 0, if few would make it up."""

    def fit(self, sample: Sample, rng: Generator) -> Form:
        known = ~np.isnan(sample.x)
        sums, counts = np.add.reduce(sample.x, dtype=float, where=known), known.sum(axis=0)
        means = (counts >= 4 * SHARED_BY) * sums / np.maximum(counts, 1)
        return Fill(means.astype(np.float32), np.zeros(0, int))


class Level(Step):
    """Standardise each channel as a whole, so that shapes are kept."""

    def fit(self, sample: Sample, rng: Generator) -> Form:
        height, length, channels = sample.laid_out
        values = sample.x.reshape(-1, channels)
        centre, spread = values.mean(axis=0, dtype=float), values.std(axis=0, dtype=float)
        each = np.tile([centre, (spread > 0) / (spread + 1e-30)], height * length).astype(
            np.float32
        )
        return Affine(each[0], each[1], 12)


class Convolve(Step):
    """Random kernels of nine taps, at many dilations, after MiniRocket (Dempster and others 2021).

    Thresholds are quantiles of many patients' responses together, so none is one patient's.
    """

    thresholds: int = 4

    def after(self, size: Size) -> Size:
        return replace(size, columns=MOST_GAPS * KERNELS * (self.thresholds + 1))

    def fit(self, sample: Sample, rng: Generator) -> Form:
        height, length, channels = grid = sample.laid_out
        widest = max((length - 1) // (8 if height == 1 else 4), 1)
        gaps = np.unique(np.geomspace(1, widest, MOST_GAPS if height == 1 else 4).round()).astype(
            int
        )
        shape = len(gaps), KERNELS, channels
        taps = rng.permuted(np.tile([2, 2, 2, -1, -1, -1, -1, -1, -1], (*shape, 1)), axis=-1)
        # Each kernel reads one lead, and now and then others.
        read = (draws := rng.random(shape)) <= np.maximum(
            draws.min(axis=2, keepdims=True), 1 / channels
        )
        kernels = (taps * read[..., None]).reshape(*shape[:2], -1).astype(np.float32)
        some, thresholds = sample.x[rng.permutation(len(sample.x))[:SAMPLED]], []
        for gap, own in zip(gaps.tolist(), kernels, strict=True):
            sample.deadline.check()
            seen = np.sort(np.hstack(list(responses(some, grid, own, gap))))
            shares = (
                np.arange(self.thresholds)[:, None] + rng.random((self.thresholds, KERNELS))
            ) / self.thresholds
            places = ((0.01 + 0.98 * shares) * seen.shape[1]).astype(int)
            # Off any round number, so that a flat stretch does not sit on a threshold.
            thresholds.append(seen[np.arange(KERNELS), places].round(2) + np.float32(0.003))
        return Convolutions(grid, tuple(gaps.tolist()), kernels, np.array(thresholds))


class Rarity(Step):
    """TF-IDF: a term counts for more the fewer notes have it, and each note for the same."""

    def fit(self, sample: Sample, rng: Generator) -> Form:
        notes = np.count_nonzero(sample.x >= 1, axis=0)
        weights = 1 + np.log((1 + len(sample.x)) / (1 + notes))
        return Chain((Scale(weights.round(1).astype(np.float32)), UnitRows()))
