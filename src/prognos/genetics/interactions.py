"""Pairs and triples of variants: which are scanned, and the exact tests of the best."""

from dataclasses import dataclass
from functools import cached_property
from math import comb, log

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, Ints, Mask, how_many
from prognos.clock import Deadline
from prognos.genetics.bits import Bits, best_pairs, best_triples
from prognos.genetics.relief import surviving
from prognos.genetics.tilting import Tilting, log_tail
from prognos.screen import Screen, Term

WORK = 5e9
"""Of one scan, in words of 64 people for each pair. A pair itself costs about 40 more."""
MOST_PEOPLE, MOST_OUTPUTS, CONTROLS_A_CASE = 20_000, 3, 4
RELIEF_PEOPLE, RELIEF_WORK = 1500, 4e9
TRIPLED, TESTED = 100, 200
KINDS = 6
"""Pairs, triples and environments share the half of the error rate that variants leave."""
NEAR, LINKED = 5_000_000, 0.3
"""Variants are closely linked within so many bases, or past this squared correlation."""


@dataclass(frozen=True)
class Found:
    terms: list[Term]
    pairs: int
    """How many were scanned."""
    among: int
    linked: int
    """How many that would have been significant were set aside."""


@dataclass(frozen=True)
class Scan:
    """People are split by the sign of their residual, which for cases and controls is no loss."""

    screen: Screen
    output: int
    sets: list[Ints]
    work: float
    rng: Generator
    deadline: Deadline

    @cached_property
    def people(self) -> tuple[Ints, Mask]:
        found = self.screen.background
        order = self.rng.permutation(len(found.rows))
        high = found.residuals[self.output, order] > 0
        rarer = high if high.mean() < 0.5 else ~high
        few = min(rarer.sum(), MOST_PEOPLE // 2)
        most = np.where(rarer, few, min(CONTROLS_A_CASE * few, MOST_PEOPLE - few))
        kept = np.where(rarer, rarer.cumsum(), (~rarer).cumsum()) <= most
        order, high = order[kept], high[kept]
        shuffled = self.rng.permutation(len(order))
        return found.rows[order[shuffled]], high[shuffled]

    @cached_property
    def strongest(self) -> Ints:
        return np.argsort(-self.screen.strength - self.screen.dominance, kind="stable")

    def relieved(self, keep: int) -> Ints:
        rows, cases = self.people[0][:RELIEF_PEOPLE], self.people[1][:RELIEF_PEOPLE]
        pool = self.strongest[: int(RELIEF_WORK * self.work / WORK / len(rows) ** 2) + keep]
        genome = self.screen.genome
        return pool[surviving(genome.rounded(pool, rows), cases, genome.relief, keep)]

    @cached_property
    def pools(self) -> list[Ints]:
        """All the variants; or else the leading sets, and those that the filters pass."""
        room, count = self.work / (len(self.people[0]) / 64 + 40), len(self.strongest)
        if comb(count, 2) <= room:
            return [np.arange(count)]
        sets = sorted(self.sets, key=lambda members: -self.screen.strength[members].mean())
        costs = np.cumsum([comb(len(members), 2) + 10_000 for members in sets])
        sets = sets[: np.searchsorted(costs, room / 2)]
        keep = int(np.sqrt(room * (1 if sets else 2)))
        passed = dict.fromkeys([*self.relieved(keep // 4), *self.strongest[:keep]])
        return [np.sort(list(passed)[:keep]), *sets]

    def candidates(self) -> tuple[Ints, Ints]:
        """The best pairs, and the best triples."""
        genome, found = self.screen.genome, []
        for pool in self.pools:
            pairs, gains = best_pairs(Bits.of(genome, pool, *self.people), TESTED, self.deadline)
            found.append((pool[pairs], gains))
        pairs, gains = map(np.concatenate, zip(*found, strict=True))
        pairs = pairs[np.argsort(-gains, kind="stable")[:TESTED]]
        pool = self.strongest
        if len(pool) > TRIPLED:
            relieved = self.relieved(TRIPLED // 2) if len(pool) <= 20 * TRIPLED else ()
            pool = np.array([*dict.fromkeys([*relieved, *pairs[:12].ravel(), *pool[:TRIPLED]])])
        pool = np.sort(pool[:TRIPLED])
        triples = best_triples(Bits.of(genome, pool, *self.people), TESTED // 5)
        return np.unique(pairs, axis=0), pool[triples]


def interactions(
    screen: Screen,
    tiltings: list[Tilting],
    sets: list[Ints],
    work: float,
    rng: Generator,
    deadline: Deadline,
) -> Found:
    """P-values allow for every pair and triple in the genome, since the filters saw them all."""
    count, terms, linked, pools = len(screen.squares), [], 0, []
    kin = screen.genome.related or screen.background.groups.max() + 1 < len(screen.people[0])
    outputs = np.argsort(screen.background.residuals.std(axis=1), kind="stable")[:MOST_OUTPUTS]
    for output in outputs.tolist():
        scan = Scan(screen, output, sets, work / len(outputs), rng, deadline)
        if count < 2 or how_many(scan.people[1]) < 2:
            continue
        pools = scan.pools
        for tuples in filter(len, scan.candidates()):
            order, tilting = tuples.shape[1], tiltings[output]
            deviances, degrees = tilting.interactions(*_tables(screen, tuples, tilting), order)
            if kin:  # Relatives share more than any polygenic model took out.
                anyhow = rng.integers(count, size=(TESTED, order))
                idle = tilting.interactions(*_tables(screen, anyhow, tilting), order)
                # The excess counts for more, since in small cells it lengthens the tail too.
                deviances /= 1 + 1.5 * max(idle[0].sum() / max(idle[1].sum(), 1) - 1, 0)
            logs = log_tail(deviances, degrees) + log(KINDS * len(outputs) * comb(count, order))
            close = np.array([_linked(screen, each) for each in tuples])
            linked += int(np.count_nonzero(close & (logs < log(0.05))))
            each = zip(tuples[~close].tolist(), logs[~close].tolist(), strict=True)
            terms += [Term(tuple(variants), None, log_p) for variants, log_p in each]
    among = how_many(np.concatenate([np.zeros(0, int), *pools]))
    return Found(terms, sum(comb(len(pool), 2) for pool in pools), among, linked)


def _tables(screen: Screen, tuples: Ints, tilting: Tilting) -> tuple[Floats, Floats]:
    """Each cell's count of people, and the sum of their residuals. Gaps are left out."""
    genome, order, found = screen.genome, tuples.shape[1], []
    people = screen.people[0]
    for variants in tuples:
        cells = 3.0 ** np.arange(order)[::-1] @ np.rint(genome.calls.dosages(variants, people))
        cells = np.fmin(cells, 3**order).astype(int)
        found.append(
            [np.bincount(cells, each, 3**order + 1)[:-1] for each in (None, tilting.residuals)]
        )
    counts, sums = np.swapaxes(found, 0, 1)
    return counts, sums


def _linked(screen: Screen, variants: Ints) -> bool:
    """Two such variants tag a haplotype, whose plain effect passes for an interaction."""
    places, chromosomes = (
        screen.genome.variants.positions[variants],
        screen.genome.chromosomes[variants],
    )
    together = (chromosomes == chromosomes[:, None]) & (places > 0) & (places[:, None] > 0)
    alike, mapped = (
        screen.genome.alike(variants),
        bool(screen.genome.variants.chromosomes[variants[0]]),
    )
    near = together & (np.abs(places - places[:, None]) < NEAR)
    weakly = mapped & (chromosomes == chromosomes[:, None]) & (alike > 0.05)
    return bool(np.triu(near | weakly | (alike > LINKED), 1).any())


def distinct(screen: Screen, terms: list[Term], most: int) -> tuple[Term, ...]:
    """The most significant, without those that are a better one again through linked variants."""
    terms = sorted(terms, key=lambda term: term.log_p)
    variants = np.unique([variant for term in terms for variant in term.variants]).astype(int)
    alike, kept = screen.genome.alike(variants) > 0.1, list[Term]()

    def repeats(term: Term, other: Term) -> bool:
        if (term.environment, len(term.variants)) != (other.environment, len(other.variants)):
            return False
        both = alike[np.ix_(*(np.searchsorted(variants, each.variants) for each in (term, other)))]
        return bool(both.any(axis=0).all() and both.any(axis=1).all())

    for term in terms:
        if len(kept) < most and not any(repeats(term, other) for other in kept):
            kept.append(term)
    return tuple(kept)
