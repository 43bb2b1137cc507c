"""Taking covariates out of the other columns."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from prognos.arrays import Ints
from prognos.model.forms import Chain, Form, Linear, Select, Sum
from prognos.sample import Sample
from prognos.steps.base import Step, fit_chain
from prognos.steps.categories import Encode
from prognos.steps.numbers import Impute, Logarithm, Standardise


class Adjust(Step):
    """What the covariates leave unexplained of each column (Manduchi and others 2020)."""

    def fit(self, sample: Sample, rng: Generator) -> Form:
        given = np.isin(sample.owners, sample.about.covariates)
        if not given.any():
            return Chain(())
        features, own = _prepared(
            sample, np.flatnonzero(~given), (Encode(), Impute(), Logarithm()), rng
        )
        covariates, beside = as_numbers(sample, np.flatnonzero(given), rng)
        x, design = own.x, beside.x
        weighted = design.T * sample.weights
        slopes = np.linalg.solve(
            weighted @ design + 1e-3 * np.eye(len(weighted), dtype=np.float32),
            weighted @ (x - x.mean(axis=0)),
        )
        explained = Chain((covariates, Linear(slopes, np.zeros(x.shape[1], np.float32))))
        return Sum((features, explained), np.array([1, -1], np.float32))


def as_numbers(sample: Sample, columns: Ints, rng: Generator) -> tuple[Form, Sample]:
    """The form that gives these columns standardised and without gaps, and what it gives."""
    steps = (Encode(), Impute(), Standardise(limit=1e6)) if len(columns) else ()
    return _prepared(sample, columns, steps, rng)


def _prepared(
    sample: Sample, columns: Ints, steps: tuple[Step, ...], rng: Generator
) -> tuple[Form, Sample]:
    select = Select(columns, sample.x.shape[1])
    levels, owners = sample.levels[columns], sample.owners[columns]
    form, sample = fit_chain(
        steps, replace(sample, x=select(sample.x), levels=levels, owners=owners), rng
    )
    return Chain((select, form)), sample
