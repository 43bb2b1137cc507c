"""Variants whose effect depends on a column of the table."""

from dataclasses import replace
from math import log

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, Ints
from prognos.blocks.table import TABLE
from prognos.clock import Deadline
from prognos.cohort import Cohort
from prognos.data.columns import FIRST_LEVEL
from prognos.genetics.interactions import KINDS
from prognos.genetics.tilting import Tilting
from prognos.learners.ridge import Ridge
from prognos.screen import Background, Screen, Term

MOST_COLUMNS, TESTED = 10, 10


def environments(cohort: Cohort) -> Ints:
    """Numbers, and categories of two levels: the covariates, and then a few others."""
    assert cohort.genome
    levels = cohort.blocks[TABLE].levels
    others = np.setdiff1d(np.flatnonzero(levels <= FIRST_LEVEL + 2), cohort.genome.columns)
    if not cohort.genome.wide or len(others) > 100:
        others = np.intersect1d(others, cohort.about.covariates)
    return others[np.argsort(~np.isin(others, cohort.about.covariates), kind="stable")][
        :MOST_COLUMNS
    ]


def exposures(cohort: Cohort, rows: Ints) -> Floats:
    """Environments by rows, standardised, with zero for a gap."""
    block, columns = cohort.blocks[TABLE], environments(cohort)
    x = block.x[np.ix_(rows, columns)].T.astype(float)
    known = ~np.isnan(x) & ((block.levels[columns] == 0)[:, None] | (x >= FIRST_LEVEL))
    means = x.sum(axis=1, where=known) / np.maximum(known.sum(axis=1), 1)
    z = np.where(known, x - means[:, None], 0)
    return (z / (z.std(axis=1, keepdims=True) + 1e-30)).clip(-4, 4).astype(np.float32)


def moderated(background: Background, exposed: Floats) -> Floats:
    """For each environment, the vector whose product with a variant scores their interaction."""
    own, residuals = exposed * background.root, background.residuals[0]
    slopes = own @ residuals / (np.square(own).sum(axis=1) + 1e-9)
    vectors = (residuals - slopes[:, None] * own) * exposed
    vectors -= vectors @ background.basis @ background.basis.T
    return np.asarray(vectors / (vectors.std(axis=1, keepdims=True) + 1e-30))


def moderations(cohort: Cohort, screen: Screen, products: Floats, rng: Generator) -> list[Term]:
    """The best by `products` with those vectors, tested beside both of their main effects."""
    found, rows = screen.background, screen.background.rows
    statistics, terms = np.square(products) / screen.squares, []
    sample = replace(cohort.sample(TABLE, rows, Deadline(), read=False), offsets=found.offsets)
    promising = np.flatnonzero(statistics > 2 * log(max(statistics.size, 1)) - 8)
    exposed, columns = exposures(cohort, rows), environments(cohort)
    for place in promising[np.argsort(-statistics.ravel()[promising], kind="stable")[:TESTED]]:
        k, variant = map(int, np.unravel_index(place, statistics.shape))
        dosage = screen.genome.centred(np.array([variant]), rows)[0]
        mains = sample.showing(np.column_stack([dosage, exposed[k]]))
        around = mains.loss.expand(Ridge(300, 300, 1).fit(mains, rng).scores(mains.x)[0])
        centre = np.average(exposed[k], weights=around.curvature[0] + 1e-12)
        vector = -around.gradient[0] / found.root * (exposed[k] - centre)
        vector -= found.basis @ (vector @ found.basis)
        parts = np.bincount(found.groups, vector * dosage * found.root)
        spread = max(vector.std() * np.sqrt(screen.squares[variant]), np.linalg.norm(parts), 1e-30)
        tilting, z = Tilting.of(screen.by_person(vector), False), np.array([parts.sum() / spread])
        log_p = tilting.trends(z, screen.genome.counts[[variant]])[0]
        terms.append(Term((variant,), int(columns[k]), float(log_p) + log(KINDS * statistics.size)))
    return terms
