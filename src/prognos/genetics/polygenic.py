"""GBLUP for many folds and heritabilities at once, by Lanczos's method.

No relationship matrix is formed. Each iteration is one pass over the genotypes, and the few
vectors that it leaves give the solution for every penalty.
"""

from collections.abc import Sequence

import numpy as np

from prognos.arrays import Floats
from prognos.clock import Deadline
from prognos.genetics.stream import Stream
from prognos.screen import HERITABILITIES, Background

PENALTIES = 1 / HERITABILITIES - 1
FEWEST_ITERATIONS, MOST_ITERATIONS, WORK = 14, 60, 3e10
"""A large cohort stops once it has read so many calls. Stopping early only shrinks more."""


def even(stream: Stream) -> Floats:
    """Variances under which each variant explains as much as any other, and all together one."""
    return np.asarray(stream.genome.spreads[None] ** -2 / np.float32(len(stream.genome.spreads)))


def blups(
    stream: Stream, backgrounds: Sequence[Background], variances: Floats, soon: Deadline
) -> list[Floats]:
    """Each fold's weights, shaped `(heritabilities, outputs, variants)`."""
    owners = [each for each in backgrounds for _ in each.residuals]
    starts = [vector for each in backgrounds for vector in each.residuals]
    duals = solved(stream, owners, starts, variances, PENALTIES, soon)
    weighted = [dual * each.root for dual, each in zip(duals, owners, strict=True)]
    products = stream.products(stream.padded([each.rows for each in owners], weighted))
    weights = products.reshape(len(owners), len(PENALTIES), -1) * variances[:, None]
    return [each.swapaxes(0, 1) for each in np.split(weights, len(backgrounds))]


def reweighted(stream: Stream, weights: Sequence[Floats]) -> Floats:
    """Variances that follow each variant's part in a first fit, which spares large loci."""
    first = np.array([each[np.searchsorted(HERITABILITIES, 0.3)] for each in weights])
    parts = np.square(first).sum(axis=1) / np.maximum(even(stream), 1e-30)
    shares = (parts / (parts.mean(axis=1, keepdims=True) + 1e-30)) ** 1.5 + 0.1
    variances = even(stream) * shares / shares.mean(axis=1, keepdims=True)
    return np.asarray(variances.repeat(first.shape[1], axis=0))


def solved(
    stream: Stream,
    owners: Sequence[Background],
    starts: Sequence[Floats],
    variances: Floats,
    penalties: Floats,
    soon: Deadline,
    tolerance: float = 0.05,
) -> list[Floats]:
    """Each vector times the inverse of its kernel plus each penalty. It stops by `soon`."""
    lengths = np.array([np.linalg.norm(start) + 1e-20 for start in starts], np.float32)
    bases = [start[None] / length for start, length in zip(starts, lengths, strict=True)]
    reduced = np.zeros((len(starts), MOST_ITERATIONS + 1, MOST_ITERATIONS + 1))
    calls = len(stream.genome.calls) * stream.genome.calls.people
    for size in range(1, int(np.clip(WORK / calls, FEWEST_ITERATIONS, MOST_ITERATIONS)) + 1):
        newest = [basis[-1:] * own.root for basis, own in zip(bases, owners, strict=True)]
        images = stream.kernel(stream.padded([own.rows for own in owners], newest), variances)
        for k, own in enumerate(owners):
            image = images[k, own.rows] * own.root
            reduced[k, size - 1, size - 1] = bases[k][-1] @ image
            for _ in range(2):  # Once is not enough in single precision.
                image -= own.basis @ (image @ own.basis) + (bases[k] @ image) @ bases[k]
            reduced[k, size, size - 1] = length = np.linalg.norm(image)
            bases[k] = np.vstack([bases[k], image / length if length > 1e-4 else 0 * image])
        values, vectors = np.linalg.eigh(reduced[:, :size, :size])
        inverted = vectors[:, None, 0] / (values.clip(0)[:, None] + penalties[:, None])
        mixes = inverted @ vectors.swapaxes(1, 2)
        left = np.abs(mixes[:, -2:, -1][:, 0] * reduced[:, size, size - 1])
        if left.max() < tolerance or soon.passed:
            break
    return [
        (length * mix).astype(np.float32) @ basis[:-1]
        for length, mix, basis in zip(lengths, mixes, bases, strict=True)
    ]
