"""Formulas of a table's columns, each with its values, its form and its name."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, Ints
from prognos.data.columns import SHARED_BY
from prognos.model.branching import Combine, combined
from prognos.model.forms import Chain, Form, Linear, Lookup, Select
from prognos.sample import Sample
from prognos.steps.categories import held_out_effects, level_effects

POWERS = ("", "", "²", "³", "⁴")
ALIKE = 3
"""Columns are subtracted only if their deviations are within this factor, as in one unit."""


@dataclass(frozen=True, eq=False)
class Term:
    values: Floats
    form: Form
    above: tuple[str, ...]
    below: tuple[str, ...] = ()
    """The names of the factors on each side of the line."""
    parents: tuple[int, ...] = ()
    """The numeric columns in it, once for each time."""

    @property
    def name(self) -> str:
        above, below = Counter(self.above), Counter(self.below)
        top, bottom = (
            [name + POWERS[power] for name, power in sorted(side.items())]
            for side in (above - below, below - above)
        )
        name = " / ".join([" \u00d7 ".join(top) or "1", *bottom])
        return name[1:-1] if len(self.above + self.below) == 1 and name[0] == "(" else name

    def combinations(self, other: Term) -> Iterator[Term]:
        """Those that make sense, with this term first or as the divisor."""
        yield self._with("*", other, self.above + other.above, self.below + other.below)
        if self.name == other.name:
            return
        for top, bottom in (self, other), (other, self):
            if bottom.values.min() > 0:
                yield top._with("/", bottom, top.above + bottom.below, top.below + bottom.above)
        if self.values.std() < ALIKE * other.values.std() < ALIKE**2 * self.values.std():
            yield self._with("-", other, (f"({self.name} \u2212 {other.name})",), ())

    def _with(self, sign: str, other: Term, above: tuple[str, ...], below: tuple[str, ...]) -> Term:
        values, form = (
            combined(sign, self.values, other.values),
            Combine(sign, self.form, other.form),
        )
        return Term(values, form, above, below, self.parents + other.parents)


def column(sample: Sample, j: int) -> Term:
    form = Select(np.array([j]), sample.x.shape[1])
    return Term(sample.x[:, j], form, (f"{{{sample.owners[j]}}}",), parents=(j,))


def within_group(sample: Sample, number: Term, category: int) -> Term:
    """In deviations from the mean of the patient's own level, both shrunk toward everyone's."""
    codes, size = sample.x[:, category].astype(int), sample.levels[category]
    x, counts = number.values, np.bincount(codes, minlength=size) + SHARED_BY
    means = x.mean() + np.bincount(codes, x - x.mean(), size) / counts
    squares = np.bincount(codes, np.square(x - means[codes]), size) + SHARED_BY * x.var()
    centre, spread = (
        _looked_up(np.array([category]), sample, each)
        for each in (means, np.sqrt(squares / counts))
    )
    form = Combine("/", Combine("-", number.form, centre), spread)
    name = f"({number.name}, relative to its {column(sample, category).name})"
    return Term(form(sample.x)[:, 0], form, (name,), parents=number.parents)


def encoded_pair(sample: Sample, pair: Ints, residuals: Floats, rng: Generator) -> Term:
    """The mean residual of two categories' cell. A training row's is found without its patient."""
    size = int(sample.levels[pair].prod())
    codes = (sample.x[:, pair] @ [sample.levels[pair[1]], 1]).astype(int)
    effects = level_effects(codes, size, residuals[None], sample.weights)[:, 0]
    patients = np.unique([codes, sample.groups], axis=1)[0]
    effects *= np.bincount(patients, minlength=size) >= SHARED_BY
    values = held_out_effects(codes, size, residuals[None], sample, rng)[:, 0]
    name = "(the mean outcome by {} and {})".format(*(column(sample, j).name for j in pair))
    return Term(values, _looked_up(pair, sample, effects), (name,))


def _looked_up(categories: Ints, sample: Sample, table: Floats) -> Form:
    strides = np.append(sample.levels[categories[1:]], 1).astype(np.float32)
    cell = Linear(strides[:, None], np.zeros(1, np.float32))
    lookup = Lookup(categories[:0], np.zeros(1, int), (table.astype(np.float32)[:, None],))
    return Chain((Select(categories, sample.x.shape[1]), cell, lookup))
