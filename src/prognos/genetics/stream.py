"""Products with the genotypes, a chunk at a time. One pass serves the vectors of every fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from prognos.arrays import Floats, Ints
from prognos.blocks.genome import Genome
from prognos.clock import Deadline
from prognos.data.genotypes.calls import DOSAGE, HETEROZYGOUS, KNOWN
from prognos.executor import Executor

SLABS = 8
"""Units of work in a pass. They are fixed, so that sums do not depend on the number of cores."""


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
        by_person = self._by_person(vectors)
        return self._each(lambda chunk: self._centred(chunk) @ by_person, variants)

    def squares(self, weights: Floats) -> Floats:
        by_person = self._by_person(weights)
        return self._each(lambda chunk: np.square(self._centred(chunk)) @ by_person, None)

    def dominance(self, vectors: Floats) -> Floats:
        """Products with what the dosage leaves unexplained of being heterozygous, standardised."""
        by_person, genome = self._by_person(vectors), self.genome
        share = genome.tallies[2] / np.maximum(genome.tallies[0], 1)
        variance = np.maximum(2 * genome.means - share - genome.means**2, 1e-6)
        slope = share * (1 - genome.means) / variance
        spread = np.sqrt(np.maximum(share * (1 - share) - slope**2 * variance, 0) + 1e-3)
        codings = np.outer(slope * genome.means - share, KNOWN) - np.outer(slope, DOSAGE)
        codings = (codings + HETEROZYGOUS) / spread[:, None]
        return self._each(lambda chunk: genome.calls.coded(chunk, codings[chunk]) @ by_person, None)

    def kernel(self, vectors: Floats, variances: Floats, variants: Ints | None = None) -> Floats:
        """Each vector times the sum over variants of their outer products, by its `variances`."""
        by_person = self._by_person(vectors)

        def slab(chunks: list[Ints]) -> Floats:
            total = np.zeros(by_person.shape[::-1], np.float32)
            for chunk in chunks:
                x = self._centred(chunk)
                total += ((x @ by_person).T * variances[:, chunk]) @ x
            return total

        return np.sum(list(self.executor.map(slab, self._slabs(variants))), axis=0)[
            :, self.genome.people
        ]

    def _each(self, work: Callable[[Ints], Floats], variants: Ints | None) -> Floats:
        slabs = self.executor.map(lambda chunks: list(map(work, chunks)), self._slabs(variants))
        return np.vstack([part for slab in slabs for part in slab]).T

    def _slabs(self, variants: Ints | None) -> list[list[Ints]]:
        chunks = list(self.genome.calls.chunks(variants))
        step = -(-len(chunks) // SLABS)
        return [chunks[start : start + step] for start in range(0, len(chunks), step)]

    def _centred(self, chunk: Ints) -> Floats:
        self.deadline.check()
        return self.genome.calls.coded(chunk, DOSAGE - np.outer(self.genome.means[chunk], KNOWN))

    def _by_person(self, vectors: Floats) -> Floats:
        return np.ascontiguousarray(self._membership @ vectors.T, np.float32)

    @cached_property
    def _membership(self) -> csr_array:
        people = self.genome.people
        places, shape = (people, np.arange(len(people))), (self.genome.calls.people, len(people))
        return csr_array((np.ones(len(people), np.float32), places), shape)
