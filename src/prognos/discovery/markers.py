"""A signature's markers: which way each points, how stable it is, and what can stand in for it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from prognos.arrays import Ints
from prognos.blocks.table import TABLE
from prognos.clock import Deadline
from prognos.cohort import Cohort
from prognos.executor import Executor
from prognos.sample import Sample
from prognos.search.folds import Fold
from prognos.search.pipeline import Pipeline, generator
from prognos.search.shelf import Shelf
from prognos.search.trials import Unit, prepare
from prognos.steps.pursuit import Residuals

RESAMPLES, SHARE = 30, 0.8
MOST_EQUIVALENTS = 10
TWINS, KIN = 0.8, 0.5
"""Correlations: enough by itself, and enough where no test can choose."""


@dataclass(frozen=True)
class Equivalent:
    name: str
    correlation: float
    frequency: float | None


@dataclass(frozen=True)
class Marker:
    name: str
    forced: bool
    output: str
    effect: float
    """Its correlation with that output, given only the covariates and batches."""
    frequency: float | None
    """The share of resamples whose signature of this size has it."""
    frequency_with_equivalents: float | None
    equivalents: list[Equivalent]


@dataclass(frozen=True)
class Chooser:
    """A signature's pipeline, with all the rows prepared for its last step."""

    cohort: Cohort
    pipeline: Pipeline
    sample: Sample
    key: tuple[int, int]

    @classmethod
    def of(cls, cohort: Cohort, pipeline: Pipeline, seed: int, whole: Fold) -> Chooser:
        head = replace(pipeline, steps=pipeline.steps[:-1])
        stage = prepare(cohort, head, Unit((head,), whole, seed, Deadline()), Shelf(0))
        return cls(cohort, pipeline, stage.train, (seed, whole.index))

    def ordered(self, sample: Sample | None = None) -> Ints:
        """The sample's columns. On all the rows, they are those that the refit chooses."""
        form = self.pipeline.steps[-1].fit(
            sample or self.sample, generator(*self.key, self.pipeline.steps)
        )
        return np.asarray(form(np.arange(self.sample.x.shape[1], dtype=float)[None])[0], int)

    def head(self, order: Ints, size: int) -> Ints:
        given = self.sample.given[order]
        return order[given | (np.cumsum(~given) <= size - len(self.cohort.about.forced))]

    def names(self, columns: Ints) -> list[str]:
        """Of the table's columns that these come from, but for the covariates."""
        owners = [j for j in self.sample.owners[columns] if j not in self.cohort.about.covariates]
        return list(dict.fromkeys(self.cohort.blocks[TABLE].names[j] for j in owners))


def markers(chooser: Chooser, size: int, executor: Executor, deadline: Deadline) -> list[Marker]:
    sample, task = chooser.sample, chooser.cohort.task
    columns = chooser.head(chooser.ordered(), size)

    def again(index: int) -> set[str] | None:
        if deadline.passed:
            return None
        dealt = generator(chooser.key[0], "markers", index).permutation(sample.groups.max() + 1)
        some = sample.take(np.flatnonzero(dealt[sample.groups] < SHARE * len(dealt)))
        return set(chooser.names(chooser.head(chooser.ordered(some), size)))

    chosen = [each for each in executor.map(again, range(RESAMPLES)) if each is not None]

    def frequency(*names: str) -> float | None:
        return float(np.mean([not each.isdisjoint(names) for each in chosen])) if chosen else None

    residuals = Residuals.of(
        sample, np.flatnonzero(np.isin(sample.owners, sample.about.covariates))
    )
    pulls = -sample.expand_null().gradient / np.sqrt(sample.weights)
    found: dict[str, Marker] = {}
    stand_ins = executor.map(
        lambda column: (
            {} if sample.given[column] else _stand_ins(sample, residuals, columns, column)
        ),
        columns,
    )
    for column, others in zip(columns, stand_ins, strict=True):
        for name in chooser.names(np.array([column])):
            z = residuals.z[:, column]
            effects = pulls @ z / (np.linalg.norm(pulls, axis=1) * np.linalg.norm(z) + 1e-12)
            named = {each: r for j, r in others.items() for each in chooser.names(np.array([j]))}
            equivalents = [
                Equivalent(each, r, frequency(each))
                for each, r in named.items()
                if each not in chooser.names(columns)
            ]
            output, forced = int(np.abs(effects).argmax()), bool(sample.given[column])
            either = frequency(name, *(each.name for each in equivalents))
            found.setdefault(
                name,
                Marker(
                    name,
                    forced,
                    task.leading[output],
                    float(effects[output]),
                    frequency(name),
                    either,
                    equivalents,
                ),
            )
    return list(found.values())


def _stand_ins(sample: Sample, alone: Residuals, signature: Ints, column: int) -> dict[int, float]:
    """Columns that do most of this one's work in its place, with their correlation with it.

    Either they are all but the same; or, beside the other markers, it adds nothing significant to
    them, as in SES (Lagani and others 2017).
    """
    rest = Residuals.of(sample, signature[signature != column])
    alike, partly = alone.correlations(column), rest.correlations(column)
    sums = rest.outcome @ rest.z / rest.lengths
    added = np.square(sums[:, [column]] - partly * sums).sum(axis=0) / np.fmax(1 - partly**2, 1e-3)
    needless = (added < chdtri(len(sums), 0.05)) & (np.fmin(abs(alike), abs(partly)) >= KIN)
    strong, still = (s >= 0.5 * s[column] for s in (alone.statistics(), rest.statistics()))
    fits = strong & ((abs(alike) >= TWINS) | (needless & still))
    fits[signature] = False
    found = np.flatnonzero(fits)
    closest = found[np.argsort(-abs(alike[found]))][:MOST_EQUIVALENTS]
    return {int(j): float(alike[j]) for j in closest}


def equivalent_signatures(found: list[Marker], most: int = 25) -> list[list[str]]:
    """The signature, and then each that has one marker swapped, the closest swap first."""
    names = [marker.name for marker in found]
    swaps = sorted(
        (-abs(each.correlation), place, each.name)
        for place, marker in enumerate(found)
        for each in marker.equivalents
    )
    return [
        names,
        *([*names[:place], name, *names[place + 1 :]] for _, place, name in swaps[: most - 1]),
    ]
