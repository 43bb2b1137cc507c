"""Taking covariates out of the other columns."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, Ints
from prognos.model.forms import Chain, Form, Linear, Select, Sum
from prognos.sample import Sample
from prognos.steps.base import Step
from prognos.steps.categories import Encode
from prognos.steps.numbers import Impute, Logarithm, Standardise


class Adjust(Step):
    """What the covariates leave unexplained of each column (Manduchi and others 2020)."""

    def fit(self, sample: Sample, rng: Generator) -> Form:
        given = np.isin(sample.owners, sample.about.covariates)
        if not given.any():
            return Chain(())
        features, x = _prepared(
            sample, np.flatnonzero(~given), (Encode(), Impute(), Logarithm()), rng
        )
        covariates, design = covariates_of(sample, rng)
        weighted = design.T * sample.weights
        slopes = np.linalg.solve(
            weighted @ design + 1e-3 * np.eye(len(weighted), dtype=np.float32),
            weighted @ (x - x.mean(axis=0)),
        )
        explained = Chain((covariates, Linear(slopes, np.zeros(x.shape[1], np.float32))))
        return Sum((features, explained), np.array([1, -1], np.float32))


def covariates_of(sample: Sample, rng: Generator) -> tuple[Form, Floats]:
    """The form that gives them as standardised numbers, and what it gives."""
    given = np.flatnonzero(np.isin(sample.owners, sample.about.covariates))
    steps = (Encode(), Impute(), Standardise(limit=1e6)) if len(given) else ()
    return _prepared(sample, given, steps, rng)


def _prepared(
    sample: Sample, columns: Ints, steps: tuple[Step, ...], rng: Generator
) -> tuple[Form, Floats]:
    forms: list[Form] = [Select(columns, sample.x.shape[1])]
    sample = replace(
        sample, x=forms[0](sample.x), levels=sample.levels[columns], owners=sample.owners[columns]
    )
    for step in steps:
        form, sample = step.fit_apply(sample, rng)
        forms.append(form)
    return Chain(tuple(forms)), sample.x
