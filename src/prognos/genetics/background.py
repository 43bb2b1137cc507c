"""The model of covariates and ancestry, beyond which the variants must add something."""

import numpy as np
from numpy.random import Generator

from prognos.arrays import Ints
from prognos.blocks.table import TABLE
from prognos.clock import Deadline
from prognos.cohort import Cohort
from prognos.learners.ridge import Ridge
from prognos.screen import Ancestry, Background
from prognos.steps.adjustment import covariates_of


def background_of(cohort: Cohort, rows: Ints, ancestry: Ancestry, rng: Generator) -> Background:
    sample = cohort.sample(TABLE, rows, Deadline())
    form, covariates = covariates_of(sample, rng)
    design = np.column_stack([covariates, ancestry.scores, np.ones(len(rows), np.float32)])
    # The column of ones gives the ridge something to read, and is folded into its intercept.
    fit = Ridge(300, 300, 1, tolerance=1e-4).fit(sample.showing(design), rng)
    coefficients, scores = fit.weights[0].copy(), fit.scores(design)[0]
    coefficients[:, -1] += fit.bias[0]
    root, around = np.sqrt(sample.weights), sample.loss.expand(scores)
    batches = np.zeros(len(rows)) if sample.batches is None else sample.batches
    members = (batches[:, None] == np.unique(batches)[1:]).astype(np.float32)
    whole = np.column_stack([design, members - members.mean(axis=0)]) * root[:, None]
    basis, lengths, axes = np.linalg.svd(whole, full_matrices=False)
    kept = lengths > 1e-4 * lengths[0]
    basis, from_basis = (
        basis[:, kept],
        (axes / lengths.clip(1e-9)[:, None])[kept, : design.shape[1]],
    )
    curvature = around.curvature.sum(axis=1, keepdims=True) / sample.weights.sum()
    steps = -around.gradient / root / np.maximum(curvature, 1e-4)
    return Background(
        rows,
        root,
        sample.x.shape[1],
        form,
        ancestry,
        coefficients,
        scores - sample.null[:, None],
        basis,
        from_basis,
        (steps - steps @ basis @ basis.T).astype(np.float32),
    )
