"""Close relatives, by KING's robust estimate of kinship (Manichaikul and others 2010)."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from prognos.arrays import Floats, Ints
from prognos.blocks.genome import Genome
from prognos.executor import Executor
from prognos.genetics.ancestry import common

SECOND_DEGREE = 0.0884
SCREENED, CHECKED, FEWEST = 2048, 16_384, 200
"""Numbers of variants. Every pair is screened, and those that may be related are checked."""
PEOPLE_AT_ONCE, SAMPLED = 256, 4000
CLOSEST = 0.02
"""Nearly all are related if this share of pairs is, and each has many relatives."""
LARGEST_FAMILY = 0.1
"""As a share of the cohort."""


def families(genome: Genome, executor: Executor) -> Ints | None:
    """A number for each row, shared by close relatives; or None if nearly all are related."""
    rows = np.unique(genome.people, return_index=True)[1]
    variants, outbred = common(genome, 0.1, CHECKED), 0.5 < genome.heterozygosity < 1.2
    if len(variants) < FEWEST:
        return genome.people
    screened = variants[np.linspace(0, len(variants) - 1, min(len(variants), SCREENED)).astype(int)]
    pairs = np.random.default_rng(0).choice(rows, (2, SAMPLED))
    one, other = (
        (kinship if outbred else _likeness)(genome, half, *pairs[:, pairs[0] != pairs[1]])
        for half in np.array_split(screened, 2)
    )
    closest = one >= np.quantile(one, 1 - min(max(CLOSEST, 15 / len(rows)), 1))
    if other[closest].mean() > SECOND_DEGREE:
        return None
    if not outbred:
        return genome.people
    # With few variants or chromosomes, strangers look like kin. The halves show by how much.
    least = max(SECOND_DEGREE, 5.5 * float(np.std(one - other)) / 2)
    first, second = _suspects(genome, screened, rows, 0.8 * least, executor)
    if len(first) > 50 * len(rows):
        return None
    close = kinship(genome, variants, rows[first], rows[second]) > least
    edges = genome.people[rows[first[close]]], genome.people[rows[second[close]]]
    graph = coo_array((np.ones(close.sum()), edges), (genome.calls.people,) * 2)
    family = connected_components(graph, directed=False)[1]
    largest = np.bincount(family).max()
    return None if largest > max(LARGEST_FAMILY * len(rows), 10) else family[genome.people]


def kinship(genome: Genome, variants: Ints, first: Ints, second: Ints) -> Floats:
    """Of these pairs of rows."""
    distance, mixed = np.zeros((2, len(first)))
    for chunk in np.array_split(variants, 1 + len(variants) * len(first) // (1 << 22)):
        a, b = (genome.calls.dosages(chunk, genome.people[rows]) for rows in (first, second))
        known = ~np.isnan(a + b)
        distance += np.square(a - b).sum(axis=0, where=known)
        mixed += (2 - np.abs(a - 1) - np.abs(b - 1)).sum(axis=0, where=known)
    return 0.5 - distance / np.maximum(2 * mixed, 1)


def _likeness(genome: Genome, variants: Ints, first: Ints, second: Ints) -> Floats:
    """Half the genomic relationship, for lines that have no heterozygotes to measure against."""
    a, b = (genome.centred(variants, rows) for rows in (first, second))
    return np.asarray(genome.spreads[variants] ** -2 @ (a * b) / len(variants) / 2)


def _suspects(
    genome: Genome, variants: Ints, rows: Ints, least: float, executor: Executor
) -> tuple[Ints, Ints]:
    """The same estimate, rearranged so that one matrix product tests all pairs."""
    x, bar = np.empty((len(rows), len(variants)), np.float32), np.zeros(len(rows), np.float32)
    for start in range(0, len(rows), PEOPLE_AT_ONCE):
        some = slice(start, start + PEOPLE_AT_ONCE)
        x[some] = genome.centred(variants, rows[some]).T
        mixed = np.nansum(
            1 - np.abs(genome.calls.dosages(variants, genome.people[rows[some]]) - 1), 0
        )
        bar[some] = np.square(x[some]).sum(axis=1) / 2 - (0.5 - least) * mixed

    def from_row(start: int) -> Ints:
        some = slice(start, start + PEOPLE_AT_ONCE)
        products = x[some] @ x[start:].T
        products -= bar[start:]
        pairs = start + np.array(np.nonzero(products > bar[some, None]))
        return np.asarray(pairs[:, pairs[0] < pairs[1]][:, : 100 * PEOPLE_AT_ONCE])

    first, second = np.hstack(list(executor.map(from_row, range(0, len(rows), PEOPLE_AT_ONCE))))
    return first, second
