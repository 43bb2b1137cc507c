"""Multifactor dimensionality reduction (Ritchie and others 2001), with a risk for each cell.

An interaction's cells are the leaves of a tree, so prediction and explanation need nothing new.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, Ints
from prognos.data.columns import FIRST_LEVEL
from prognos.learners.base import FormPath, Learner, Path
from prognos.model.forms import Chain, Form, Select, constant
from prognos.model.trees import Trees
from prognos.sample import Sample
from prognos.screen import Term

ANY = -1e30
"""The cut that only gaps fall below."""
SMALLEST_LEAF = 3


class Cells(Learner):
    """The interactions that pass each of `thresholds`, by their corrected p-values."""

    thresholds: tuple[float, ...] = (1e-4, 0.05, 2)
    precision: float = 2.0
    """Of a cell's prior."""

    def points(self) -> list[str]:
        return [f"corrected p below {threshold:g}" for threshold in self.thresholds]

    def fit(self, sample: Sample, rng: Generator) -> Path:
        terms = sample.screened.terms
        sample = replace(sample, offsets=sample.screened.background.offsets)
        counts = [sum(term.log_p < np.log(least) for term in terms) for least in self.thresholds]
        forms = {count: self._form(sample, terms[:count]) for count in set(counts)}
        return FormPath([forms[count] for count in counts])

    def _form(self, sample: Sample, terms: tuple[Term, ...]) -> Form:
        if not terms:
            return constant(sample.x.shape[1], sample.null)
        columns, cuts, cells = zip(*(_factors(sample, term) for term in terms), strict=True)
        scores = np.repeat(sample.null[:, None], len(sample.y), axis=1)
        tables = [np.zeros((len(scores), 4 ** len(each)), np.float32) for each in columns]
        for _ in range(4):
            for table, cell in zip(tables, cells, strict=True):
                around, size = sample.loss.expand(scores), table.shape[1]
                slope, bend = (
                    np.array([np.bincount(cell, each, size) for each in derivative])
                    for derivative in (around.gradient, around.curvature)
                )
                step = ((slope + self.precision * table) / (bend + self.precision)).clip(-2, 2)
                step *= np.bincount(cell, minlength=size) >= SMALLEST_LEAF
                table -= step
                scores -= step[:, cell]
        for term, table, cell in zip(terms, tables, cells, strict=True):
            if term.environment is not None:  # Its own effect is for the table's candidates.
                sizes = np.bincount(cell, minlength=16).reshape(4, 4)
                by_level = table.reshape(-1, 4, 4)
                by_level -= (by_level * sizes).sum(axis=1, keepdims=True) / sizes.sum(axis=0).clip(
                    1
                )
        used = np.unique(np.concatenate(columns))
        places = [np.searchsorted(used, each) for each in columns]
        return Chain((Select(used, sample.x.shape[1]), _trees(places, cuts, tables, sample.null)))


def _factors(sample: Sample, term: Term) -> tuple[Ints, Floats, Ints]:
    """The term's columns, three cuts for each, and every row's cell."""
    columns = sample.screened.genome.columns[list(term.variants)]
    cuts = [[ANY, 0.5, 1.5]] * len(columns)
    if (column := term.environment) is not None:
        values = sample.x[:, column]
        first, last = np.nanquantile(values, [1 / 3, 2 / 3], method="lower")
        if first == np.nanmax(values):
            first = np.nanmin(values)
        coded = [FIRST_LEVEL - 0.5, FIRST_LEVEL + 0.5, FIRST_LEVEL + 1.5]
        columns = np.append(columns, column)
        cuts.append(coded if sample.levels[column] else [ANY, first, last])
    levels = (sample.x[:, columns][..., None] > np.array(cuts, np.float32)).sum(axis=2)
    return columns, np.array(cuts), levels @ 4 ** np.arange(len(columns))[::-1]


def _trees(
    columns: list[Ints], cuts: tuple[Floats, ...], tables: list[Floats], bias: Floats
) -> Trees:
    """Each column takes two levels of a full tree: its middle cut, and then the lower or upper."""
    splits = []
    for own, between in zip(columns, cuts, strict=True):
        count = 4 ** len(own) - 1
        node = np.arange(count)
        depth, children = np.log2(node + 1).astype(int), 2 * node[:, None] + [1, 2]
        threshold = between[depth // 2, np.where(depth % 2, 2 * (1 - node % 2), 1)]
        splits.append(
            (own[depth // 2], threshold, np.where(children < count, children, ~(children - count)))
        )
    column, threshold, children = map(np.concatenate, zip(*splits, strict=True))
    return Trees.gather(
        width=int(column.max()) + 1,
        sizes=np.array([table.shape[1] - 1 for table in tables]),
        output=np.zeros(len(tables), int),
        column=column,
        threshold=threshold,
        gaps_high=np.zeros(len(column), bool),
        children=children,
        leaves=np.hstack(tables).T,
        bias=bias,
    )
