"""Products with the genotypes, a chunk at a time. One pass serves the vectors of every fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce

import numpy as np
from scipy.sparse import csr_array

from prognos.arrays import Floats, Ints
from prognos.blocks.genome import Genome
from prognos.clock import Deadline
from prognos.data.genotypes.calls import DOSAGE, HETEROZYGOUS, KNOWN
from prognos.executor import Executor

SLABS, MOST_CHUNKS = 8, 128
"""A pass has so many units of work, or more if they would be larger than this. It owes nothing to
the number of cores, so neither do sums."""
Coding = Callable[[Genome, Ints], Floats]


@dataclass(frozen=True)
class Stream:
    """Vectors have a value for each of the cohort's rows. Dosages are centred."""

    genome: Genome
    executor: Executor
    deadline: Deadline

    def padded(self, rows: Sequence[Ints], vectors: Sequence[Floats]) -> Floats:
        """Several folds' vectors together, each with zeros outside its own rows."""
        parts = [np.zeros((len(each), len(self.genome.people)), np.float32) for each in vectors]
        for part, own, each in zip(parts, rows, vectors, strict=True):
            part[:, own] = each
        return np.vstack(parts)

    def products(self, vectors: Floats, variants: Ints | None = None) -> Floats:
        """Vectors by variants."""
        return self._each(_centred, vectors, variants)

    def squares(self, weights: Floats) -> Floats:
        return self._each(_squared, weights, None)

    def dominance(self, vectors: Floats) -> Floats:
        """Products with what the dosage leaves unexplained of being heterozygous, standardised."""
        return self._each(_dominant, vectors, None)

    def kernel(self, vectors: Floats, variances: Floats, variants: Ints | None = None) -> Floats:
        """Each vector times the sum over variants of their outer products, by its `variances`."""
        work = partial(_outer, self.genome, self._by_person(vectors), self.deadline)
        slabs = ([(chunk, variances[:, chunk]) for chunk in own] for own in self._slabs(variants))
        return reduce(np.add, self.executor.spread(work, slabs, self.deadline))[
            :, self.genome.people
        ]

    def _each(self, coding: Coding, vectors: Floats, variants: Ints | None) -> Floats:
        work = partial(_products, self.genome, self._by_person(vectors), self.deadline, coding)
        return np.vstack(list(self.executor.spread(work, self._slabs(variants), self.deadline))).T

    def _slabs(self, variants: Ints | None) -> list[list[Ints]]:
        chunks = list(self.genome.calls.chunks(variants))
        step = min(-(-len(chunks) // SLABS), MOST_CHUNKS)
        return [chunks[start : start + step] for start in range(0, len(chunks), step)]

    def _by_person(self, vectors: Floats) -> Floats:
        return np.ascontiguousarray(self._membership @ vectors.T, np.float32)

    @cached_property
    def _membership(self) -> csr_array:
        people = self.genome.people
        places, shape = (people, np.arange(len(people))), (self.genome.calls.people, len(people))
        return csr_array((np.ones(len(people), np.float32), places), shape)


def _products(
    genome: Genome, by_person: Floats, deadline: Deadline, coding: Coding, chunks: list[Ints]
) -> Floats:
    found = []
    for chunk in chunks:
        deadline.check()
        found.append(coding(genome, chunk) @ by_person)
    return np.vstack(found)


def _outer(
    genome: Genome, by_person: Floats, deadline: Deadline, chunks: list[tuple[Ints, Floats]]
) -> Floats:
    total = np.zeros(by_person.shape[::-1], np.float32)
    for chunk, variances in chunks:
        deadline.check()
        x = _centred(genome, chunk)
        total += ((x @ by_person).T * variances) @ x
    return total


def _centred(genome: Genome, chunk: Ints) -> Floats:
    return genome.calls.coded(chunk, DOSAGE - np.outer(genome.means[chunk], KNOWN))


def _squared(genome: Genome, chunk: Ints) -> Floats:
    return np.square(_centred(genome, chunk))


def _dominant(genome: Genome, chunk: Ints) -> Floats:
    means, (known, _, mixed) = genome.means[chunk], genome.tallies[:, chunk]
    share = mixed / np.maximum(known, 1)
    variance = np.maximum(2 * means - share - means**2, 1e-6)
    slope = share * (1 - means) / variance
    spread = np.sqrt(np.maximum(share * (1 - share) - slope**2 * variance, 0) + 1e-3)
    codings = np.outer(slope * means - share, KNOWN) - np.outer(slope, DOSAGE)
    return genome.calls.coded(chunk, (codings + HETEROZYGOUS) / spread[:, None])
