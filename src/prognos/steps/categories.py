"""Categories as numbers."""

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, Ints
from prognos.model.forms import Chain, Form, Lookup
from prognos.sample import Sample
from prognos.steps.base import Step

INNER_FOLDS = 5
PRIOR_ROWS = 30


class Encode(Step):
    """A 0/1 column for each of a category's `most` commonest levels.

    A category with more levels also gets each level's shrunken mean residual. A training row's
    is worked out without its own patient, or learners would trust it too much.
    """

    most: int = 24

    def fit(self, sample: Sample, rng: Generator) -> Form:
        coded = np.flatnonzero(sample.levels)
        if not len(coded):
            return Chain(())
        residuals = sample.expand_null().gradient
        tables = []
        for column in coded:
            codes, size = sample.x[:, column].astype(int), sample.levels[column]
            counts = np.bincount(codes, minlength=size)
            present = np.count_nonzero(counts)
            commonest = np.argsort(-counts, kind="stable")[: min(present, self.most)]
            table = (np.arange(size)[:, None] == commonest).astype(np.float32)
            # An unknown level counts as an average one.
            table[counts == 0] = counts @ table / len(codes)
            if present == 2:
                table = table[:, 1:]
            if present > self.most:
                table = np.hstack([table, level_effects(codes, size, residuals, sample.weights)])
            tables.append(np.ascontiguousarray(table))
        return Lookup(np.flatnonzero(sample.levels == 0), coded, tuple(tables))

    def fit_apply(self, sample: Sample, rng: Generator) -> tuple[Form, Sample]:
        form, encoded = super().fit_apply(sample, rng)
        if not isinstance(form, Lookup):
            return form, encoded
        residuals = sample.expand_null().gradient
        end = len(form.passed)
        for column, table in zip(form.coded, form.tables, strict=True):
            end += table.shape[1]
            if table.shape[1] > self.most:
                codes = sample.x[:, column].astype(int)
                effects = held_out_effects(codes, len(table), residuals, sample, rng)
                encoded.x[:, end - len(residuals) : end] = effects
        return form, encoded


def held_out_effects(
    codes: Ints, size: int, residuals: Floats, sample: Sample, rng: Generator
) -> Floats:
    """Each row's level's, from other patients."""
    inner = rng.permutation(sample.groups.max() + 1)[sample.groups] % INNER_FOLDS
    found = np.empty((len(codes), len(residuals)), np.float32)
    for rest in (inner != fold for fold in range(INNER_FOLDS)):
        effects = level_effects(codes, size, residuals * rest, sample.weights * rest)
        found[~rest] = effects[codes[~rest]]
    return found


def level_effects(codes: Ints, size: int, residuals: Floats, weights: Floats) -> Floats:
    totals = np.array([np.bincount(codes, each, size) for each in residuals])
    means: Floats = (totals / (np.bincount(codes, weights, size) + PRIOR_ROWS)).astype(np.float32)
    return means.T
