"""Every fold's screen. Each pass over the genotypes serves all the folds at once."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, Ints
from prognos.clock import Deadline, OutOfTimeError
from prognos.cohort import Cohort
from prognos.executor import Executor
from prognos.genetics.ancestry import ancestries
from prognos.genetics.background import background_of
from prognos.genetics.environments import exposures, moderated, moderations
from prognos.genetics.interactions import distinct, interactions
from prognos.genetics.polygenic import blups, even, reweighted
from prognos.genetics.stream import Stream
from prognos.genetics.tilting import Tilting
from prognos.screen import Background, Screen, Term

MOST_TERMS = 20


def screens(
    cohort: Cohort,
    folds: Sequence[Ints],
    work: float,
    rng: Generator,
    executor: Executor,
    deadline: Deadline,
) -> list[Screen]:
    """What there is no time for is left empty."""
    assert cohort.genome
    key = "screens", cohort, folds, work
    if recalled := executor.journal.recall(*key):
        return [Screen(cohort.genome, *own) for own in recalled]
    stream = Stream(cohort.genome, executor, deadline)
    each = zip(folds, ancestries(stream, folds, rng), rng.spawn(len(folds)), strict=True)
    backgrounds = list(executor.map(lambda own: background_of(cohort, *own), each))
    found, moderating = _marginal(cohort, stream, backgrounds)

    with suppress(OutOfTimeError):
        variances = even(stream)
        for _ in range(2 * cohort.genome.wide):
            weights = blups(stream, backgrounds, variances, deadline.share(0.25))
            found = [
                replace(s, polygenic=(*s.polygenic, w)) for s, w in zip(found, weights, strict=True)
            ]
            variances = reweighted(stream, weights)
        scans = zip(found, moderating, rng.spawn(len(folds)), strict=True)
        terms = executor.spread(partial(_terms, cohort, work, deadline), scans, deadline)
        found = [replace(s, terms=own) for s, own in zip(found, terms, strict=True)]
        if not deadline.passed:
            kept = [[getattr(s, each.name) for each in fields(s)[1:]] for s in found]
            executor.journal.keep(kept, *key)
    return found


def _terms(
    cohort: Cohort, work: float, deadline: Deadline, own: tuple[Screen, Floats, Generator]
) -> tuple[Term, ...]:
    screen, products, rng = own
    tiltings = [
        Tilting.of(screen.by_person(r), not cohort.task.risky) for r in screen.background.residuals
    ]
    terms = interactions(screen, tiltings, variant_sets(cohort), work, rng, deadline).terms
    terms += moderations(cohort, screen, products, rng)
    return distinct(screen, terms, MOST_TERMS)


def variant_sets(cohort: Cohort) -> list[Ints]:
    assert cohort.genome
    places = np.full(len(cohort.about.in_sets) and cohort.about.in_sets[-1] + 1, -1)
    columns = cohort.genome.columns[cohort.genome.columns < len(places)]
    places[columns] = np.arange(len(columns))
    found = (places[members][places[members] >= 0] for members in cohort.about.sets.values())
    return [members for members in found if len(members) > 1]


def _marginal(
    cohort: Cohort, stream: Stream, backgrounds: list[Background]
) -> tuple[list[Screen], list[Floats]]:
    """Each variant by itself; and its products with the vectors of the environments."""
    folds = [each.rows for each in backgrounds]

    def together(method: Callable[[Floats], Floats], vectors: list[Floats]) -> list[Floats]:
        weighted = [v * each.root for v, each in zip(vectors, backgrounds, strict=True)]
        return np.split(
            method(stream.padded(folds, weighted)), np.cumsum(list(map(len, vectors)))[:-1]
        )

    vectors = [
        np.vstack([each.basis.T, each.residuals, moderated(each, exposures(cohort, each.rows))])
        for each in backgrounds
    ]
    units = [
        each.residuals / (np.linalg.norm(each.residuals, axis=1, keepdims=True) + 1e-20)
        for each in backgrounds
    ]
    found, moderating = [], []
    for background, products, squares, dominance in zip(
        backgrounds,
        together(stream.products, vectors),
        together(stream.squares, [each.root[None] for each in backgrounds]),
        together(stream.dominance, units),
        strict=True,
    ):
        ends = np.cumsum([background.basis.shape[1], len(background.residuals)])
        explained, sums, rest = np.split(products, ends)
        left = np.maximum(squares[0] - np.square(explained).sum(axis=0), 0.01 * squares[0] + 0.1)
        departures = np.square(dominance).sum(axis=0)
        found.append(Screen(stream.genome, background, explained, sums, left, departures))
        moderating.append(rest)
    return found, moderating
