"""What each variant is, and where."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from prognos.arrays import Array, Ints

UNKNOWN = ""
Record = tuple[str, str, int, str, str]
"""One variant's fields, as `Variants` has them."""


@dataclass(frozen=True)
class Variants:
    ids: tuple[str, ...]
    chromosomes: tuple[str, ...]
    positions: Ints
    """Zero where unknown."""
    counted: tuple[str, ...]
    other: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def of(cls, records: Sequence[Record]) -> Variants:
        """A variant whose id is missing or shared is named by its place and alleles."""
        ids, chromosomes, positions, *alleles = zip(*records, strict=True)
        chromosomes, times = tuple(map(chromosome_key, chromosomes)), Counter(ids)
        counted, other = (tuple(_known(allele.upper()) for allele in each) for each in alleles)
        named = tuple(
            name if _known(name) and times[name] == 1 else f"{c}:{p}:{':'.join(sorted(pair))}"
            for name, c, p, *pair in zip(ids, chromosomes, positions, counted, other, strict=True)
        )
        return cls(named, chromosomes, np.array(positions, np.int64).clip(0), counted, other)

    @classmethod
    def unplaced(cls, names: Iterable[str]) -> Variants:
        return cls.of([(name, UNKNOWN, 0, UNKNOWN, UNKNOWN) for name in names])

    def take(self, which: Ints) -> Variants:
        def some(values: Sequence[str] | Array) -> Sequence[str] | Array:
            if isinstance(values, np.ndarray):
                return values[which]
            return tuple(map(values.__getitem__, which.tolist()))

        return Variants(*(some(getattr(self, field.name)) for field in fields(self)))  # type: ignore[arg-type]

    def places(self) -> list[tuple[str, int]]:
        return list(map(place_of, self.chromosomes, self.positions.tolist(), strict=True))

    def numbered(self) -> tuple[Ints, list[str]]:
        """A number for each variant's chromosome, and their names, in the usual order."""
        names = sorted(set(self.chromosomes), key=lambda name: (not name.isdigit(), name.zfill(9)))
        places = {name: place for place, name in enumerate(names)}
        return np.array([places[name] for name in self.chromosomes], int), names


def chromosome_key(name: str) -> str:
    return _known(name.strip().upper().removeprefix("CHR").lstrip("0"))


def place_of(chromosome: str, position: int) -> tuple[str, int]:
    """For matching. PLINK 1 writes X as 23."""
    return "X" if chromosome == "23" else chromosome, position


def _known(text: str) -> str:
    return UNKNOWN if text in (".", "0") else text
