"""A cohort's genotypes, and a matrix that has them as columns without expanding them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from prognos.arrays import Floats, Ints, Mask
from prognos.data.genotypes.calls import Calls
from prognos.data.genotypes.variants import Variants
from prognos.executor import Bulky


@dataclass(frozen=True)
class Genome(Bulky):
    calls: Calls
    people: Ints
    """Which of the calls' people each of the cohort's rows is."""
    columns: Ints
    """Which of the table's columns each variant is, in rising order."""
    variants: Variants
    wide: bool
    """Whether they are genotypes for sure, and not a few columns that happen to be 0, 1 and 2."""
    genes: tuple[str, ...] = ()
    related: bool = False
    """Whether so many are related that relatives cannot be kept together."""
    relief: str = "multisurf"
    male: Mask | None = None
    """Of the calls' people, if there are variants on X."""

    @cached_property
    def tallies(self) -> Floats:
        """For each variant: how many people are known, their dosage, and the heterozygotes."""
        return self.calls.sums(np.bincount(self.people, minlength=self.calls.people)[None] > 0)[0]

    @cached_property
    def means(self) -> Floats:
        return (self.tallies[1] / np.maximum(self.tallies[0], 1)).astype(np.float32)

    @cached_property
    def counts(self) -> Floats:
        """Variants by how many have each genotype."""
        known, dosage, mixed = self.tallies
        return np.column_stack([known - (dosage + mixed) / 2, mixed, (dosage - mixed) / 2])

    @cached_property
    def spreads(self) -> Floats:
        """Those of hard calls. One that does not vary has an infinite spread."""
        known, dosage, mixed = self.tallies
        variances = ((2 * dosage - mixed) / known.clip(1) - self.means**2).astype(np.float32)
        return np.sqrt(np.where(variances > 1e-5, variances, np.inf))

    @cached_property
    def heterozygosity(self) -> float:
        """A typical variant's, over what random mating gives. It is near 0 in inbred lines."""
        expected = self.tallies[0] * self.means * (1 - self.means / 2)
        return float(np.median(self.tallies[2][expected > 0] / expected[expected > 0]))

    @cached_property
    def chromosomes(self) -> Ints:
        return self.variants.numbered()[0]

    def centred(self, variants: Ints, rows: Ints) -> Floats:
        """Variants by these rows, with zero for a gap."""
        x = self.calls.dosages(variants, self.people[rows])
        x -= self.means[variants, None]
        x[np.isnan(x)] = 0
        return x

    def alike(self, variants: Ints) -> Floats:
        """Their squared correlations, in up to 2,000 people."""
        x = self.centred(variants, np.arange(0, len(self.people), 1 + len(self.people) // 2000))
        x /= np.linalg.norm(x, axis=1, keepdims=True) + 1e-9
        return np.square(x @ x.T)

    def rounded(self, variants: Ints, rows: Ints) -> Ints:
        """The same as 0, 1 and 2, where a gap is the genotype nearest the mean."""
        x = self.centred(variants, rows) + self.means[variants, None]
        return np.rint(x, out=x).astype(np.int8)


@dataclass
class Genotyped:
    """Rows whose columns from `first` on are packed variants. It acts as the array would.

    Rows stay packed, and only columns that are asked for become an array.
    """

    calls: Calls
    people: Ints
    first: int
    plain: Ints
    """The columns that `values` has, in rising order. They overrule any variant's calls."""
    values: Floats
    products: dict[Any, Any] = field(default_factory=dict, compare=False)
    """Shared by copies that differ only in `values`, as those do that have a column shuffled."""

    @classmethod
    def of(cls, table: Floats, calls: Calls, people: Ints) -> Any:
        return cls(calls, people, table.shape[1], np.arange(table.shape[1]), table)

    def __len__(self) -> int:
        return len(self.people)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), max(self.first + len(self.calls), int(self.plain.max(initial=0)) + 1)

    @property
    def dtype(self) -> Any:
        return self.values.dtype

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.asarray(self[:, np.arange(self.shape[1])], dtype)

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, tuple):
            return replace(self, people=self.people[index], values=self.values[index])
        rows, columns = (each if isinstance(each, slice) else np.ravel(each) for each in index)
        if isinstance(columns, slice):
            columns = np.arange(*columns.indices(self.shape[1]))
        some, given = self[rows], np.isin(columns, self.plain)
        x = np.empty((len(columns), len(some)), self.dtype)
        x[given] = some.values[:, np.searchsorted(self.plain, columns[given])].T
        x[~given] = self.calls.dosages(columns[~given] - self.first, some.people)
        return x[0] if isinstance(index[1], int | np.integer) else np.ascontiguousarray(x.T)

    def __setitem__(self, index: tuple[slice, Any], values: Floats) -> None:
        """Whole columns only."""
        columns = np.append(np.ravel(index[1]), self.plain)
        self.plain, firsts = np.unique(columns, return_index=True)
        self.values = np.column_stack([values, self.values]).astype(self.dtype)[:, firsts]

    def take(self, indices: Ints, axis: int) -> Any:
        return self[:, indices] if axis else replace(self[indices], products={})

    def copy(self) -> Genotyped:
        return replace(self)

    def astype(self, dtype: Any) -> Genotyped:
        return replace(self, values=self.values.astype(dtype))

    def weighted(self, columns: Ints, centre: Floats, weights: Floats) -> Floats:
        """`(x[:, columns] - centre) @ weights`, where a gap adds nothing."""

        def product(places: Ints, x: Floats | None = None) -> Floats:
            x = self.calls.dosages(columns[places] - self.first, self.people) if x is None else x
            x = x.astype(self.dtype, copy=False)
            x -= centre[places, None]
            return np.asarray(np.where(np.isnan(x), 0, x).T @ weights[places])

        key, step = (id(weights), self.people.tobytes()), 1 + (1 << 18) // max(len(self), 1)
        if key not in self.products:
            total = np.zeros((len(self), weights.shape[1]), self.dtype)
            for places in np.split(np.arange(len(columns)), range(step, len(columns), step)):
                total += product(places)
            self.products[key] = weights, total  # While it is held, no other can have its id.
        changed = np.flatnonzero(np.isin(columns, self.plain))
        return (
            self.products[key][1] + product(changed, self[:, columns[changed]].T) - product(changed)
        )


def beside(x: Floats, more: Floats) -> Floats:
    if not isinstance(x, Genotyped):
        return np.hstack([x, more])
    wider = x.copy()
    wider[:, x.shape[1] + np.arange(more.shape[1])] = more
    return wider
