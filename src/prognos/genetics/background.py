"""The model of the table's predictors and ancestry, to which the variants must add."""

import numpy as np
from numpy.random import Generator

from prognos.arrays import Ints
from prognos.blocks.table import TABLE, parameters
from prognos.clock import Deadline
from prognos.cohort import Cohort
from prognos.learners.ridge import Ridge
from prognos.screen import Ancestry, Background
from prognos.steps.adjustment import as_numbers

MOST_OTHERS = 50
"""The parameters of the table's other predictors, for them to count as covariates here."""


def background_of(cohort: Cohort, rows: Ints, ancestry: Ancestry, rng: Generator) -> Background:
    sample, about = cohort.sample(TABLE, rows, Deadline()), cohort.about
    others = about.parts[TABLE].columns if cohort.genome_wide and TABLE in about.parts else ()
    others = (
        others
        if parameters(sample.levels[list(others)]) <= min(MOST_OTHERS, len(rows) / 10)
        else ()
    )
    form, covariates = as_numbers(sample, np.union1d(about.covariates, others).astype(int), rng)
    design = np.column_stack([covariates.x, ancestry.scores, np.ones(len(rows), np.float32)])
    # The column of ones gives the ridge something to read, and is folded into its intercept.
    used = np.ones((2, design.shape[1]), bool)
    used[0, : len(covariates.owners)] = np.isin(covariates.owners, about.covariates)
    weights, bias = Ridge(tolerance=1e-3, iterations=100).on_subsets(
        sample.showing(design), used, 0.1
    )
    weights[..., -1] += bias
    coefficients, scores = weights[0], weights[1] @ design.T
    root, around = np.sqrt(sample.weights), sample.loss.expand(scores)
    batches = np.zeros(len(rows)) if sample.batches is None else sample.batches
    members = (batches[:, None] == np.unique(batches)[1:]).astype(np.float32)
    if cohort.genome and cohort.genome.male is not None:  # Or X would be a marker of sex.
        members = np.column_stack([members, cohort.genome.male[cohort.genome.people[rows]]])
    whole = np.column_stack([design, members - members.mean(axis=0)]) * root[:, None]
    basis, lengths, axes = np.linalg.svd(whole, full_matrices=False)
    kept = lengths > 1e-4 * lengths[0]
    basis, from_basis = (
        basis[:, kept],
        (axes / lengths.clip(1e-9)[:, None])[kept, : design.shape[1]],
    )
    curvature = around.curvature.sum(axis=1, keepdims=True) / sample.weights.sum()
    steps = -around.gradient / root / np.maximum(curvature, 1e-4)
    explained = steps @ basis @ basis.T
    return Background(
        rows,
        np.unique(sample.groups, return_inverse=True)[1],
        root,
        sample.x.shape[1],
        form,
        ancestry,
        coefficients,
        (scores - sample.null[:, None] + explained / root).astype(np.float32),
        basis,
        from_basis,
        (steps - explained).astype(np.float32),
        around.curvature / sample.weights / np.maximum(curvature, 1e-12),
    )
