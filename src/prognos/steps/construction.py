"""Feature construction: make many formulas, and keep the few that the residuals call for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, combinations_with_replacement

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, Ints
from prognos.knobs import Size, knob
from prognos.model.branching import Beside, Constructed
from prognos.model.forms import Affine, Chain, Fill, Form
from prognos.sample import Sample
from prognos.steps.base import Composite, fit_chain
from prognos.steps.categories import Encode
from prognos.steps.numbers import Impute, Standardise
from prognos.steps.terms import Term, column, encoded_pair, within_group

MOST_ROWS, MOST_NUMBERS, MOST_CATEGORIES, MOST_IN_BASIS = 4000, 16, 4, 80
LONGEST, BEAM, GENERATIONS, BROOD = 4, 4, 4, 40
PRICE = 18.0
"""The chi-square that the best of a thousand or so useless formulas seldom reaches."""
LENGTH = 2.0
"""What each further column in a formula must add."""
LIMIT = 5.0


class Construct(Composite):
    """Encode and impute, and add up to `most` formulas, composed greedily or else `evolved`."""

    most: int = knob(4, [4, 12])
    evolved: bool = knob(False, [False, True])

    def after(self, size: Size) -> Size:
        return replace(size, columns=size.columns + self.most // 2)

    def cost(self, size: Size) -> float:
        return (0.01 + 1.2e-5 * min(size.rows, MOST_ROWS)) * self.most**0.5 + 3e-8 * size.cells

    def fit_apply(self, sample: Sample, rng: Generator) -> tuple[Form, Sample]:
        plain, encoded = fit_chain((Encode(), Impute()), sample, rng)
        fill = Impute().fit(sample, rng)
        assert isinstance(fill, Fill)
        fill = replace(fill, flagged=fill.flagged[:0])
        filled = replace(sample, x=fill(sample.x))
        rows = np.sort(rng.permutation(len(sample.x))[:MOST_ROWS])
        terms = self._found(filled.take(rows), encoded.take(rows), rng)
        if not terms:
            return plain, encoded
        made = Beside(tuple(term.form for term in terms), (1,) * len(terms))
        values = made(filled.x)
        values[rows] = np.column_stack([term.values for term in terms])
        held = Affine(values.mean(axis=0), 1 / (values.std(axis=0) + 1e-20), LIMIT)
        form = Constructed(
            (plain, Chain((fill, made, held))),
            (encoded.x.shape[1], len(terms)),
            tuple(term.name for term in terms),
        )
        owners = np.append(encoded.owners, np.full(len(terms), -1))
        return form, sample.showing(np.hstack([encoded.x, held(values)]), owners)

    def _found(self, sample: Sample, encoded: Sample, rng: Generator) -> list[Term]:
        z = Standardise(LIMIT, 0).fit_apply(encoded, rng)[1]
        strongest = np.argsort(-z.association(), kind="stable")[:MOST_IN_BASIS]
        places = {owner: place for place, owner in enumerate(sample.owners.tolist())}
        # Where in the basis each of the sample's columns first comes.
        origins: dict[int, int] = {}
        for place, owner in sorted(enumerate(z.owners[strongest]), key=lambda e: strongest[e[0]]):
            origins.setdefault(places[owner], place)
        order = sorted(origins, key=origins.__getitem__)
        numbers = [column(sample, j) for j in order if not sample.levels[j]][:MOST_NUMBERS]
        categories = [j for j in order if sample.levels[j]][:MOST_CATEGORIES]
        judge = Judge(z.x[:, strongest].T, sample.expand_null().gradient, origins)
        pool = _expanded(combinations_with_replacement(numbers, 2))
        pool += [within_group(sample, number, j) for number in numbers[:6] for j in categories]
        left = judge.fit()[2][0]
        cells = (encoded_pair(sample, np.array(p), left, rng) for p in combinations(categories, 2))
        # Where cells do not differ, other patients' mean residual runs against a patient's own.
        pool += [term for term in cells if term.values @ left > 0]
        return self._reduced(pool, numbers, judge, sample, rng) if pool else []

    def _reduced(
        self, pool: list[Term], numbers: list[Term], judge: Judge, sample: Sample, rng: Generator
    ) -> list[Term]:
        judge, found, values = judge.allowing_curves(numbers), list[Term](), _standardised(pool)
        while len(found) < self.most:
            sample.deadline.check()
            merits, promise = judge.merits(pool, values)
            leading = np.union1d(np.argsort(-merits)[:BEAM], np.argsort(-promise)[:BEAM])
            beam = [pool[t] for t in leading]
            for _ in range(GENERATIONS if self.evolved else LONGEST - 2):
                pairs = _mated(beam, numbers, rng) if self.evolved else _grown(beam, numbers)
                beam = judge.best(beam + _expanded(pairs))
            if judge.merits(beam[:1], _standardised(beam[:1]))[0][0] <= 0:
                break
            found.append(beam[0])
            judge = judge.knowing(_standardised(beam[:1]))
        return found


def _expanded(pairs: Iterable[tuple[Term, Term]]) -> list[Term]:
    short = (
        (a, b)
        for a, b in pairs
        if a.parents and b.parents and len(a.parents + b.parents) <= LONGEST
    )
    return [term for first, second in short for term in first.combinations(second)]


def _grown(beam: list[Term], numbers: list[Term]) -> list[tuple[Term, Term]]:
    return [(term, number) for term in beam for number in numbers]


def _mated(beam: list[Term], numbers: list[Term], rng: Generator) -> list[tuple[Term, Term]]:
    """A partner is another formula, as in crossover, or a column, as in mutation."""
    partners = beam + numbers
    firsts = rng.integers(len(beam), size=(BROOD, 2)).min(axis=1)
    return [(beam[first], partners[rng.integers(len(partners))]) for first in firsts]


def _standardised(terms: Sequence[Term]) -> Floats:
    return _z(np.array([term.values for term in terms]))


def _z(values: Floats) -> Floats:
    values = np.nan_to_num(values - values.mean(axis=1, keepdims=True), posinf=0, neginf=0)
    values /= values.std(axis=1, keepdims=True) + 1e-20
    np.clip(values, -LIMIT, LIMIT, out=values)
    return values - values.mean(axis=1, keepdims=True)


@dataclass(frozen=True)
class Judge:
    """Scores formulas against a linear fit to the `basis`, without fitting again."""

    basis: Floats
    targets: Floats
    origins: dict[int, int]

    def knowing(self, values: Floats) -> Judge:
        return replace(self, basis=np.vstack([self.basis, values]))

    def allowing_curves(self, numbers: Sequence[Term]) -> Judge:
        """Where a column's own effect bends, any formula of it would seem to help."""
        if not numbers:
            return self
        ranks = _z(
            np.array([np.unique(t.values, return_inverse=True)[1] for t in numbers], np.float32)
        )
        curves = np.vstack([ranks, _z(np.square(_standardised(numbers)))])
        # Only what no straight line gives is added, so that the columns keep their own effects.
        bends = curves - curves @ self.basis.T @ self.fit()[0] @ self.basis
        gains = np.square(bends @ self.fit()[2].T).sum(axis=1) / (np.square(bends).sum(axis=1) + 1)
        return self.knowing(bends[gains > PRICE / 2].astype(np.float32))

    def fit(self) -> tuple[Floats, Floats, Floats]:
        """The precision, the slopes and the residuals, in units of the residuals' deviation."""
        gram = (self.basis @ self.basis.T).astype(float)
        precision = np.linalg.inv(gram + 0.1 * np.eye(len(gram)))
        slopes = precision @ self.basis @ self.targets.T
        left = self.targets - slopes.T @ self.basis
        unit = np.sqrt(np.square(left).sum(axis=1) / max(left.shape[1] - len(gram), 1)) + 1e-9
        return precision, slopes / unit, (left / unit[:, None]).astype(np.float32)

    def best(self, terms: list[Term]) -> list[Term]:
        terms = list({term.name: term for term in reversed(terms)}.values())
        merits = self.merits(terms, _standardised(terms))[0]
        return [terms[t] for t in np.argsort(-merits, kind="stable")[: 2 * BEAM]]

    def merits(self, terms: Sequence[Term], values: Floats) -> tuple[Floats, Floats]:
        """Each term's merit, and how much more it says than any one of its columns.

        A term has merit if it adds much to the fit; or if, put in place of its columns, it fits
        better than they do apart.
        """
        precision, slopes, left = self.fit()
        shared = values @ self.basis.T
        along = shared @ precision
        unshared = np.maximum(np.square(values).sum(axis=1) - (along * shared).sum(axis=1), 0) + 1
        pull, own = values @ left.T, self._places(terms, len(precision))
        # Terms with fewer columns are padded with ones that nothing depends on.
        padded = np.eye(len(precision) + LONGEST)
        padded[:-LONGEST, :-LONGEST] = precision
        gram = np.linalg.inv(padded[own[:, :, None], own[:, None]])
        b = np.take_along_axis(np.pad(along, ((0, 0), (0, LONGEST))), own, axis=1)
        beta = np.pad(slopes, ((0, LONGEST), (0, 0)))[own]
        alone = np.square(np.einsum("ti,tij,tjw->tw", b, gram, beta) + pull).sum(axis=1)
        alone /= np.einsum("ti,tij,tj->t", b, gram, b) + unshared
        apart = np.einsum("tiw,tij,tjw->t", beta, gram, beta)
        singly = np.square(beta).sum(axis=2) / padded.diagonal()[own]
        strong = np.where(own < len(precision), singly, np.inf).min(axis=1) > PRICE
        strong &= (own < len(precision)).sum(axis=1) > 1
        price = PRICE + 2 * (len(left) - 1)
        added = np.square(pull).sum(axis=1) / unshared - price
        lengths = LENGTH * np.array([max(len(term.parents) - 2, 0) for term in terms])
        merits = np.maximum(added - 2 * lengths, alone - apart - price * ~strong - lengths / 2)
        return np.nan_to_num(merits, nan=-1), alone - singly.max(axis=1)

    def _places(self, terms: Sequence[Term], count: int) -> Ints:
        places = np.tile(count + np.arange(LONGEST), (len(terms), 1))
        for row, term in zip(places, terms, strict=True):
            distinct = [self.origins[j] for j in set(term.parents)]
            row[: len(distinct)] = distinct
        return places
