"""The first step of a pipeline that reads only some of the table, which is never copied whole."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, Ints
from prognos.blocks.genome import Genotyped
from prognos.model.assay_forms import Shares
from prognos.model.forms import Chain, Form, Select
from prognos.sample import Sample
from prognos.steps.base import Composite

CELLS_AT_ONCE, FEW = 1 << 21, 50
MOST_COLUMNS, MOST_CELLS = 30_000, 10_000_000
"""A part that passes both is thinned to as many columns as give that many cells, or a third."""


class From(Composite):
    """The columns of one part, or of all. With `depth`, counts become counts per million.

    Of too many columns it keeps those most associated with the outcome, and some that vary most.
    Of genotypes it keeps the screen's leading `variants`, with any few `environments` beside them.
    """

    part: str | None = None
    covariates: bool = True
    depth: bool = False
    variants: int = 1000
    environments: bool = False

    def fit_apply(self, sample: Sample, rng: Generator) -> tuple[Form, Sample]:
        return self.open(sample.x, np.arange(len(sample.x)), sample, {})

    def open(
        self, x: Floats, rows: Ints, sample: Sample, shortlists: dict[int, Ints]
    ) -> tuple[Form, Sample]:
        """`sample` describes these `rows` of `x`, and its own columns are not read."""
        about, forms = sample.about, list[Form]()
        found = [about.covariates if self.covariates else about.covariates[:0]]
        for name, part in about.parts.items():
            if self.part not in (None, name):
                found += [part.columns] * (self.environments and len(part.columns) <= FEW)
                continue
            found.append(np.intersect1d(about.forced, part.columns))
            if part.assay != "genotypes" and not _vast(len(rows), len(part.columns)):
                found.append(part.columns)
            elif part.assay != "genotypes":
                key = hash(
                    tuple(a.tobytes() for a in (part.columns, rows, sample.y, sample.weights))
                )
                if key not in shortlists:
                    shortlists[key] = _thinned(x, rows, part.columns, sample)
                found.append(shortlists[key])
            elif self.part or sample.screen:
                most = min(self.variants, max(2 * MOST_CELLS // len(rows), 50))
                found.append(np.intersect1d(sample.screened.leading(most), part.columns))
            if self.part and part.assay == "genotypes":
                sample = replace(sample, offsets=sample.screened.background.offsets)
            # Abundances are shares already, and a signature of them needs no others.
            if self.depth and (
                part.assay == "counts" or (part.assay == "abundances" and self.part)
            ):
                forms.append(Shares(part.columns[sample.levels[part.columns] == 0]))
        columns = np.unique(np.concatenate(found))
        form = Chain((*forms, Select(columns, x.shape[1])))
        opened = applied(form, x, rows)
        return form, replace(sample, x=opened, levels=sample.levels[columns], owners=columns)


def applied(form: Form, x: Floats, rows: Ints) -> Floats:
    match form:
        case Chain(forms=[Select(columns=few)]) if isinstance(x, np.ndarray) and _vast(
            len(x), x.shape[1]
        ):
            return x[np.ix_(rows, few)]
    step = len(rows) if isinstance(x, Genotyped) else 1 + CELLS_AT_ONCE // x.shape[1]
    return np.concatenate(
        [form(x[rows[start : start + step]]) for start in range(0, len(rows), step)]
    )


def _vast(rows: int, columns: int) -> bool:
    return columns > MOST_COLUMNS and columns * rows > MOST_CELLS


def _thinned(x: Floats, rows: Ints, columns: Ints, sample: Sample) -> Ints:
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
        some = x[:, start : min(start + step, columns.max() + 1)]
        z = some - weights[0] @ some
        if np.isnan(z[0]).any():
            known = ~np.isnan(some)
            means = weights[0] @ np.where(known, some, 0) / np.maximum(weights[0] @ known, 1e-9)
            z = np.where(known, some - means, 0)
        sums, here = weights[1:] @ z, slice(start, start + some.shape[1])
        variance[here] = weights[0] @ np.square(z, out=z)
        strength[here] = np.square(sums).sum(axis=0) / (variance[here] + 1e-30)
    strongest, widest = (
        columns[np.argsort(-each[columns], kind="stable")] for each in (strength, variance)
    )
    return np.union1d(strongest[: keep * 3 // 4], widest[: keep // 4])
