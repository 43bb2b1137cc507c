"""The first step of a pipeline that reads only some of the table, which is never copied whole."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, Ints
from prognos.model.assay_forms import Shares
from prognos.model.forms import Chain, Form, Select
from prognos.sample import Sample
from prognos.steps.base import Step

CELLS_AT_ONCE = 1 << 21
MOST_COLUMNS, MOST_CELLS = 30_000, 10_000_000
"""A part that passes both is thinned to as many columns as give that many cells, or a third."""


class From(Step):
    """The columns of one part, or of all. With `depth`, counts become counts per million.

    Of too many columns it keeps those most associated with the outcome, and some that vary most.
    """

    part: str | None = None
    covariates: bool = True
    depth: bool = False

    def fit(self, sample: Sample, rng: Generator) -> Form:
        return self.open(sample.x, np.arange(len(sample.x)), sample)[0]

    def fit_apply(self, sample: Sample, rng: Generator) -> tuple[Form, Sample]:
        return self.open(sample.x, np.arange(len(sample.x)), sample)

    def open(self, x: Floats, rows: Ints, sample: Sample) -> tuple[Form, Sample]:
        """`sample` describes these `rows` of `x`, and its own columns are not read."""
        about = sample.about
        parts = [part for name, part in about.parts.items() if self.part in (None, name)]
        columns = np.concatenate(
            [
                about.covariates[: None if self.covariates else 0],
                *(_thinned(x, rows, part.columns, sample) for part in parts),
            ]
        )
        columns = np.union1d(
            columns,
            np.intersect1d(
                about.forced, np.concatenate([columns[:0], *(p.columns for p in parts)])
            ),
        )
        forms: list[Form] = []
        for part in parts if self.depth else ():
            # Abundances are shares already, and a signature of them needs no others.
            if part.assay == "counts" or (part.assay == "abundances" and self.part):
                forms.append(Shares(part.columns[sample.levels[part.columns] == 0]))
        form = Chain((*forms, Select(columns, x.shape[1])))
        return form, replace(
            sample, x=applied(form, x, rows), levels=sample.levels[columns], owners=columns
        )


def applied(form: Form, x: Floats, rows: Ints) -> Floats:
    step = 1 + CELLS_AT_ONCE // x.shape[1]
    return np.concatenate(
        [form(x[rows[start : start + step]]) for start in range(0, len(rows), step)]
    )


def _thinned(x: Floats, rows: Ints, columns: Ints, sample: Sample) -> Ints:
    if len(columns) <= MOST_COLUMNS or len(columns) * len(rows) <= MOST_CELLS:
        return columns
    keep, gradient = max(MOST_CELLS // len(rows), MOST_COLUMNS // 3), sample.expand_null().gradient
    # Rows outside the fold count for nothing, so that the matrix is read where it lies.
    weights = np.zeros((1 + len(gradient), len(x)), np.float32)
    weights[0, rows], weights[1:, rows] = (
        1 / len(rows),
        gradient - gradient.mean(axis=1, keepdims=True),
    )
    variance, strength = np.zeros((2, x.shape[1]), np.float32)
    step = 1 + CELLS_AT_ONCE // len(x)
    for start in range(columns.min(), columns.max() + 1, step):
        sample.deadline.check()
        some = x[:, start : start + step]
        z = some - weights[0] @ some
        if np.isnan(z[0]).any():
            known = ~np.isnan(some)
            means = weights[0] @ np.where(known, some, 0) / np.maximum(weights[0] @ known, 1e-9)
            z = np.where(known, some - means, 0)
        sums, here = weights[1:] @ z, slice(start, start + step)
        variance[here] = weights[0] @ np.square(z, out=z)
        strength[here] = np.square(sums).sum(axis=0) / (variance[here] + 1e-30)
    strongest, widest = (
        columns[np.argsort(-each[columns], kind="stable")] for each in (strength, variance)
    )
    return np.union1d(strongest[: keep * 3 // 4], widest[: keep // 4])
