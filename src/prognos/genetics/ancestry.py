"""Principal components of each fold's genotypes, by subspace iteration."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from prognos.arrays import Ints
from prognos.blocks.genome import Genome
from prognos.data.genotypes.quality import X
from prognos.genetics.stream import Stream
from prognos.screen import Ancestry, clumped

MOST_VARIANTS, MOST_COMPONENTS = 20_000, 10
FOUND, ITERATIONS = 16, 6
STANDS_OUT = 1.08
"""A component is kept if its variance is this many times what the last few point to."""
LINKED, WINDOW = 0.2, 200


def ancestries(stream: Stream, folds: Sequence[Ints], rng: Generator) -> list[Ancestry]:
    genome = stream.genome
    variants = unlinked(genome) if genome.wide else np.zeros(0, int)
    if min(len(variants), *map(len, folds)) <= 2 * FOUND:
        none = np.zeros((0, 0), np.float32)
        return [
            Ancestry(variants[:0], none, np.zeros((len(rows), 0), np.float32)) for rows in folds
        ]
    variances, count = genome.spreads[None] ** -2 / np.float32(len(variants)), len(folds)
    images = [rng.standard_normal((FOUND, len(rows)), np.float32) for rows in folds]
    for _ in range(ITERATIONS):
        bases = [np.linalg.qr((each - each.mean(axis=1, keepdims=True)).T)[0].T for each in images]
        everyone = stream.kernel(stream.padded(folds, bases), variances, variants)
        images = [
            each[:, rows] for each, rows in zip(np.split(everyone, count), folds, strict=True)
        ]
    products = np.split(stream.products(stream.padded(folds, bases), variants), count)
    found = []
    for rows, basis, image, product in zip(folds, bases, images, products, strict=True):
        values, vectors = np.linalg.eigh(basis @ image.T)
        trend = np.polyval(np.polyfit(np.arange(2, 8), values[2:8], 1), np.arange(FOUND))
        standing = np.cumprod((values > STANDS_OUT * trend + 1e-6)[::-1]).sum()
        kept = np.arange(FOUND)[::-1][: min(standing, MOST_COMPONENTS, len(rows) // 20)]
        turn = (vectors[:, kept] / values[kept]).T * np.float32(np.sqrt(len(rows)))
        found.append(Ancestry(variants, turn @ product * variances[:, variants], (turn @ image).T))
    return found


def common(genome: Genome, least: float, most: int) -> Ints:
    """An even spread of the autosomal variants whose minor allele has this frequency."""
    frequent = np.abs(genome.means - 1) <= 1 - 2 * least
    found = np.flatnonzero(frequent & ~np.isin(genome.variants.chromosomes, X))
    return found[np.linspace(0, len(found) - 1, min(len(found), most)).astype(int)]


def unlinked(genome: Genome) -> Ints:
    """Pruned, or long haplotypes would pass for ancestry."""
    variants, kept = common(genome, 0.05, MOST_VARIANTS), []
    for start in range(0, len(variants), WINDOW):
        window = variants[start : start + WINDOW]
        kept.append(window[clumped(genome.alike(window) > LINKED)])
    return np.concatenate([variants[:0], *kept])
