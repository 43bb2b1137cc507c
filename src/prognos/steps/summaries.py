"""The first step for a table with summaries of events: which windows and summaries to read."""

from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.random import Generator

from prognos.annotations import Annotations
from prognos.arrays import Floats, Ints, Mask, how_many
from prognos.learners.boosting import Boosting, Problem
from prognos.model.forms import Affine, Chain, Fill, Form, Place, Select
from prognos.records.catalogue import COURSE, STRETCHES, Summary
from prognos.sample import Sample, enriched
from prognos.steps.base import Composite
from prognos.steps.gate import From

CURRENT = (Summary.LAST, Summary.EVER, Summary.LATEST, Summary.AGE, Summary.ELAPSED, Summary.AHEAD)
OVERALL = (Summary.COUNT, Summary.LOWEST, Summary.HIGHEST, Summary.MEAN)
FEWEST_ROWS, FOR_EACH_PATIENT = 10_000, 5
RANKER = Boosting(12, 60, 0.15, leaf_rows=20, l2=10, column_share=0.15, bins=15)


class Summaries(From):
    """`among` says which may be read. To `keep` some is to let boosted trees choose, by their gain.

    Past so many `cells`, rows of the commonest outcome are thinned, and those left count for more.
    """

    among: Literal["current", "overall", "recent", "all", "course"] = "all"
    keep: int | None = None
    cells: float = 5e6

    def unread(self, about: Annotations) -> Ints:
        if not (own := about.summaries):
            return np.zeros(0, int)
        read: Mask = np.isin(own.kinds, CURRENT)
        if self.among == "overall":
            read |= np.isin(own.kinds, OVERALL) & (own.windows == 0)
        elif self.among == "recent":
            read |= (own.kinds == Summary.SINCE) | np.isin(own.windows, (1, 2))
        elif self.among != "current":
            read = (own.kinds >= COURSE) == (self.among == "course")
        return own.columns[~read]

    def open(
        self, x: Floats, rows: Ints, sample: Sample, shortlists: dict[int, Ints]
    ) -> tuple[Form, Sample]:
        unread, whole = self.unread(sample.about), sample.about
        if self.keep and whole.summaries:
            key = hash((self.among, *(a.tobytes() for a in (rows, sample.y, sample.weights))))
            if key not in shortlists:
                shortlists[key] = _ranked(
                    replace(self, keep=None, cells=8e6).open(x, rows, sample, shortlists)[1]
                )
            ranked = shortlists[key][np.isin(shortlists[key], whole.summaries.columns)]
            unread = np.setdiff1d(
                whole.summaries.columns, [*ranked[: self.keep], *whole.summaries.timing]
            )
        patients = how_many(sample.groups)
        most = min(self.cells / max(x.shape[1] - len(unread), 1), FOR_EACH_PATIENT * patients)
        kept, factors = enriched(sample.task.strata(sample.y), int(max(most, FEWEST_ROWS)))
        fewer = replace(sample, x=np.empty((len(rows), 0)), about=whole.without(unread)).take(kept)
        weights = fewer.weights * factors
        fewer = replace(
            fewer, weights=(weights * sample.weights.mean() / weights.mean()).astype(np.float32)
        )
        form, opened = super().open(x, rows[kept], fewer, shortlists)
        return form, replace(opened, about=whole)


class Masked(Composite):
    """The measurements' courses as a signal, with a further channel for when each was measured."""

    def fit_apply(self, sample: Sample, rng: Generator) -> tuple[Form, Sample]:
        about = sample.about.summaries
        assert about
        read = np.flatnonzero(np.isin(sample.owners, about.columns[about.kinds >= COURSE]))
        own = np.searchsorted(about.columns, sample.owners[read])
        channel, x = np.unique(about.variables[own], return_inverse=True)[1], sample.x[:, read]
        known, count = ~np.isnan(x), int(channel.max()) + 1

        def mean(values: Floats) -> Floats:
            sums = np.bincount(channel, np.add.reduce(values, dtype=float, where=known))
            return (sums / np.maximum(np.bincount(channel, known.sum(axis=0)), 1))[channel]

        centre = mean(x)
        gain, ones = 1 / (np.sqrt(mean((x - centre) ** 2)) + 1e-12), np.ones(len(read))
        places = (COURSE + STRETCHES - 1 - about.kinds[own]) * 2 * count + channel
        form = Chain(
            (
                Select(read, sample.x.shape[1]),
                Fill(centre.astype(np.float32), np.arange(len(read))),
                Affine(
                    np.r_[centre, ones].astype(np.float32), np.r_[gain, -ones].astype(np.float32), 4
                ),
                Place(np.append(places, places + count), STRETCHES * 2 * count),
            )
        )
        return form, replace(sample.showing(form(sample.x)), grid=(1, STRETCHES, 2 * count))


def _ranked(sample: Sample) -> Ints:
    booster = RANKER.grow(Problem.of(sample), np.random.default_rng(len(sample.y)))
    return sample.owners[np.argsort(-booster.feature_importance("gain"), kind="stable")]
