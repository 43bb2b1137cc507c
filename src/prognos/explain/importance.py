"""Out-of-fold permutation importance. Predictors that say the same thing are shuffled together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from prognos.annotations import Annotations
from prognos.arrays import Floats, Ints
from prognos.assess.evidence import Evidence, Jury
from prognos.assess.intervals import Estimate
from prognos.blocks.genome import Genome
from prognos.blocks.table import TABLE
from prognos.clock import Deadline
from prognos.executor import Executor
from prognos.sample import enriched
from prognos.search.pipeline import generator

MOST_COLUMNS, OF_A_WIDE_TABLE = 100, 25
MOST_CELLS = 600_000
"""Of the rows scored for one column."""
FEWEST_ROWS, MOST_ROWS = 400, 1500
ALIKE = 0.8
"""The correlation that every two members of a cluster have, at least."""
LINKED, NEIGHBOURS, MOST_NAMED = 0.3, 200, 10
"""A locus is the nearby variants whose squared correlation with its leading one is so high."""


@dataclass(frozen=True)
class Importance:
    name: str
    importance: float
    low: float
    high: float
    shuffled_with: list[str]


@dataclass(frozen=True)
class HeldOut:
    """Some of the scored rows, each with the scorer that never saw it."""

    evidence: Evidence
    places: Sequence[Ints]
    """Among the evidence's rows, for each of its parts."""
    jury: Jury

    @classmethod
    def at_random(cls, evidence: Evidence, wanted: int) -> HeldOut:
        """Where there are few, each comes several times, to be shuffled differently."""
        rng = generator(evidence.seed, "importance")
        places = [
            np.resize(rng.permutation(own), -(-len(own) * wanted // len(evidence.rows)))
            for _, own in evidence.parts
        ]
        return cls(evidence, places, evidence.jury(np.concatenate(places)))

    @classmethod
    def enriched(cls, evidence: Evidence, most: int) -> HeldOut:
        """With more than their share of rare outcomes, which then count for less."""
        chosen, factors = enriched(evidence.task.strata(evidence.y), most)
        places = [np.intersect1d(own, chosen, assume_unique=True) for _, own in evidence.parts]
        jury = evidence.jury(every := np.concatenate(places))
        weights = jury.weights * factors[np.searchsorted(chosen, every)]
        return cls(evidence, places, replace(jury, weights=weights / weights.mean()))

    @cached_property
    def rows(self) -> Ints:
        return self.evidence.rows[np.concatenate(self.places)]

    @cached_property
    def x(self) -> Floats:
        return self.evidence.table.read(self.rows)

    def predicted(self, x: Floats) -> Floats:
        ends = pairwise([0, *np.cumsum(list(map(len, self.places)))])
        each = zip(self.evidence.parts, ends, strict=True)
        scores = [
            scorer({TABLE: x[start:end]}) for (scorer, _), (start, end) in each if end > start
        ]
        return self.evidence.task.respond(np.hstack(scores))

    def _loss(self, x: Floats) -> Floats:
        return self.jury.values(self.evidence.task.loss_metric, self.predicted(x))

    @cached_property
    def _intact(self) -> tuple[Floats, Callable[[Ints], Floats]]:
        return self._loss(self.x), _depths(self.x, self.evidence.cohort.about)

    def rise(self, columns: Ints) -> Estimate:
        """In the loss metric, when these columns are shuffled together."""
        (intact, depths), shuffled = self._intact, self.x.copy()
        # Values come from all the folds, since one fold may hold very few.
        rng, depth = generator(self.evidence.seed, int(columns[0])), depths(columns)
        order, weights = rng.permutation(len(depth)), self.jury.weights
        if self.evidence.cohort.about.summaries:
            order = rng.choice(len(weights), len(weights), p=weights / weights.sum())
        shuffled[:, columns] = (self.x[:, columns] / depth)[order] * depth
        return self.jury.estimate(self._loss(shuffled) - intact)


def importance(evidence: Evidence, executor: Executor, deadline: Deadline) -> list[Importance]:
    """How much the loss metric worsens when each column is shuffled, most important first.

    In a wide table only the columns that the model relies on most are tried, and under a budget
    only as many as there is time for.
    """
    table, relied_on = evidence.table, evidence.relied_on()
    if not len(relied_on) or deadline.passed:
        return []
    wide, scored = len(table.names) * FEWEST_ROWS > MOST_CELLS, len(evidence.rows)
    room = MOST_ROWS if evidence.cohort.genome_wide else MOST_CELLS // len(table.names)
    if evidence.cohort.about.summaries:
        wide, held_out = True, HeldOut.enriched(evidence, MOST_ROWS)
    else:
        wanted = max(min(np.clip(scored, FEWEST_ROWS, MOST_ROWS), room), 100)
        held_out = HeldOut.at_random(evidence, wanted)

    def worsening(columns: Ints) -> list[Importance]:
        if deadline.passed:
            return []
        whole = [name for name, own in media.items() if own is columns]
        rise, names = held_out.rise(columns), whole or [table.names[j] for j in columns]
        if rise.value is None or rise.low is None or rise.high is None:
            return []
        if columns[0] in variants:  # A locus goes by its leading variant.
            return [Importance(names[0], rise.value, rise.low, rise.high, names[1:MOST_NAMED])]
        return [
            Importance(n, rise.value, rise.low, rise.high, [m for m in names if m != n])
            for n in names
        ]

    genome = evidence.cohort.genome if evidence.cohort.genome_wide else None
    variants = genome.columns if genome else relied_on[:0]
    media = {name: part.columns for name, part in evidence.cohort.about.media.items()}
    tried = relied_on[~np.isin(relied_on, np.concatenate([variants, *media.values()]))][
        :MOST_COLUMNS
    ]
    some = table.x[:: 1 + len(table.x) // 5000]
    some = some[:, tried] / _depths(some, evidence.cohort.about)(tried)
    together = (
        [tried[members] for members in clusters(some, table.levels[tried])] if len(tried) else []
    )
    together = together[: OF_A_WIDE_TABLE if wide else None]
    if genome:
        together += loci(genome, relied_on[np.isin(relied_on, variants)])
    found = executor.map(worsening, [*media.values(), *together])
    return sorted((each for part in found for each in part), key=lambda each: -each.importance)


def _depths(x: Floats, about: Annotations) -> Callable[[Ints], Floats]:
    """For any columns, what turns counts into shares. Raw, they all rise and fall together."""
    counts = [part.columns for part in about.parts.values() if part.assay == "counts"]
    totals = [np.maximum(np.nansum(x[:, columns], axis=1, keepdims=True), 1) for columns in counts]

    def of(columns: Ints) -> Floats:
        found = np.ones((len(x), len(columns)), np.float32)
        for own, total in zip(counts, totals, strict=True):
            found[:, np.isin(columns, own)] = total
        return found

    return of


def loci(genome: Genome, relied_on: Ints) -> list[Ints]:
    """The leading variants' columns, each followed by those that are linked to it."""
    leading, free = np.searchsorted(genome.columns, relied_on), np.ones(len(genome.columns), bool)
    found: list[Ints] = []
    for lead in leading:
        if free[lead] and len(found) < OF_A_WIDE_TABLE:
            near = np.arange(max(lead - NEIGHBOURS, 0), min(lead + NEIGHBOURS, len(free)))
            near = np.union1d(near, leading[:NEIGHBOURS])
            near = np.append(lead, near[free[near] & (near != lead)])
            alike = genome.alike(near)[0]
            members = near[np.argsort(-np.append(2, alike[1:]))[: 1 + np.sum(alike[1:] >= LINKED)]]
            free[members] = False
            found.append(genome.columns[members])
    return found


def clusters(x: Floats, levels: Ints) -> list[Ints]:
    """Each column in turn joins the first cluster that it is like all of, or starts one."""
    z = np.array([_ranks(values, count > 0) for values, count in zip(x.T, levels, strict=True)])
    z -= z.mean(axis=1, keepdims=True)
    z /= np.maximum(np.linalg.norm(z, axis=1, keepdims=True), 1e-12)
    alike = np.abs(z @ z.T) >= ALIKE
    found: list[list[int]] = []
    for column in range(x.shape[1]):
        home = next((members for members in found if alike[column, members].all()), None)
        if home is None:
            found.append(home := [])
        home.append(column)
    return list(map(np.array, found))


def _ranks(values: Floats, coded: bool) -> Floats:
    """Gaps take the middle rank. A category is its commonest level against the rest."""
    if coded:
        return np.asarray(values == np.bincount(values.astype(int)).argmax(), float)
    ordered = np.sort(values[~np.isnan(values)])
    ranks = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    return np.where(np.isnan(values), len(ordered), ranks).astype(float)
