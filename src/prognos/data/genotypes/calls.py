"""Genotypes in memory: two bits for a hard call, and a byte for a dosage."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from prognos.arrays import Array, Floats, Ints, Mask
from prognos.executor import Bulky

CELLS_AT_ONCE = 1 << 22
MOST_ABSENT = 0.2
"""Of a model's reliance on variants, for a prediction to be trusted."""
KNOWN, DOSAGE, HETEROZYGOUS = np.eye(3, dtype=np.float32)
"""Codings. Any other is a sum of multiples of these."""


@dataclass(frozen=True)
class Calls(Bulky):
    """The highest code is a gap, and the others run evenly from a dosage of 0 to one of 2."""

    packed: Array
    """A row of bytes for each variant."""
    bits: int
    people: int

    def __len__(self) -> int:
        return len(self.packed)

    @classmethod
    def of(cls, dosages: Array, bits: int | None = None) -> Calls:
        """From variants by people. What is NaN or negative is a gap."""
        hard = dosages.dtype.kind == "i" or not (np.abs(dosages - np.rint(dosages)) > 0.004).any()
        bits, people = bits or (2 if hard else 8), dosages.shape[1]
        gap, places = (1 << bits) - 1, 8 // bits
        codes = np.full((len(dosages), places * -(-people // places)), gap, np.uint8)
        if dosages.dtype == np.int8 and bits == 2:
            np.minimum(dosages.view(np.uint8), gap, out=codes[:, :people])
        else:
            codes[:, :people] = np.where(dosages >= 0, np.rint(dosages * (gap / 2 - 0.5)), gap)
        packed, *later = np.split(codes, places, axis=1)
        for place, run in enumerate(later, start=1):
            packed = packed | run * np.uint8(1 << place * bits)
        return cls(packed, bits, people)

    @classmethod
    def stacked(cls, parts: list[Calls]) -> Calls:
        """Each part leaves the list as it is copied, so that the whole is never held twice."""
        widest, start = max(parts, key=lambda part: part.bits), 0
        whole = np.empty((sum(map(len, parts)), widest.packed.shape[1]), np.uint8)
        while parts:
            if (part := parts.pop(0)).bits < widest.bits:
                part = cls.of(part.dosages(np.arange(len(part))), widest.bits)
            whole[start : (start := start + len(part))] = part.packed
        return replace(widest, packed=whole)

    def dosages(self, variants: Ints, people: Ints | None = None) -> Floats:
        """Variants by people, with NaN for a gap."""
        from prognos.data.genotypes.unpacking import pick  # Loading a model does not need Numba.

        people = np.arange(self.people) if people is None else people
        out = np.empty((len(variants), len(people)), np.float32)
        pick(self.packed, self.bits, variants.astype(np.intp), people.astype(np.intp), out)
        return out

    def coded(self, variants: Ints, codings: Floats) -> Floats:
        """Variants by all the people, with zero for a gap. It is several times as fast."""
        from prognos.data.genotypes.unpacking import unpack

        out = np.empty((len(variants), self.packed.shape[1] * 8 // self.bits), np.float32)
        codings = np.array(np.broadcast_to(codings, (len(variants), 3)), np.float32, order="C")
        unpack(self.packed, self.bits, variants.astype(np.intp), codings, out)
        return out[:, : self.people]

    def chunks(self, variants: Ints | None = None) -> Iterator[Ints]:
        variants = np.arange(len(self)) if variants is None else variants
        step = max(CELLS_AT_ONCE // 4 // self.people, 32)
        return (variants[start : start + step] for start in range(0, len(variants), step))

    def sums(self, who: Mask) -> Floats:
        """For each set of people: how many are known, their dosage and their heterozygotes."""
        members = who.T.astype(np.float32)
        found = [
            [self.coded(chunk, coding) @ members for coding in (KNOWN, DOSAGE, HETEROZYGOUS)]
            for chunk in self.chunks()
        ]
        return np.concatenate(found, axis=1, dtype=float).transpose(2, 0, 1)

    def lacking(self, weights: Floats) -> Floats:
        """For each person, the share of these weights that their missing calls have."""
        lost, total = np.zeros(self.people), max(float(weights.sum()), 1e-30)
        for chunk in self.chunks(np.flatnonzero(weights)):
            lost += (weights[chunk] / total).astype(np.float32) @ (1 - self.coded(chunk, KNOWN))
        return lost

    def turn_round(self, variants: Ints) -> None:
        """Count the other allele of these, in place."""
        gap, shifts = (1 << self.bits) - 1, np.arange(0, 8, self.bits)
        codes = np.arange(256)[:, None] >> shifts & gap
        turned = (np.where(codes == gap, gap, gap - 1 - codes) << shifts).sum(axis=1)
        for chunk in self.chunks(variants):
            self.packed[chunk] = turned.astype(np.uint8)[self.packed[chunk]]

    def keeping(self, variants: Ints) -> Calls:
        """These, which must be in order. They move up in place, so the original is spoilt."""
        end = 0
        for chunk in self.chunks(variants):
            self.packed[end : (end := end + len(chunk))] = self.packed[chunk]
        return replace(self, packed=self.packed[:end])
