"""Fitting a function of the baseline columns so that each row can be scored without itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from prognos.annotations import Part
from prognos.arrays import Array, Floats, Ints
from prognos.assess.instability import jackknife
from prognos.blocks.table import TABLE, TableBlock
from prognos.clock import Deadline
from prognos.cohort import Cohort
from prognos.data.schema import Schema
from prognos.data.table import distinct_names
from prognos.engine import Progress, cross_fit, silent
from prognos.errors import InputError
from prognos.executor import Executor
from prognos.model.effect_forms import Respond
from prognos.model.forms import Chain, Form
from prognos.search.folds import Fold, make_folds
from prognos.search.ledger import Trial
from prognos.search.portfolio import plan
from prognos.tasks import Multiclass, Regression
from prognos.tasks.arms import Arms

FOLDS, NARROW, ROWS_AT_ONCE = 5, 100, 4096


@dataclass(frozen=True)
class Crossed:
    """A function as it is delivered, and as it was fitted and chosen without each fold."""

    form: Form
    apart: Sequence[Form]

    def changed(self, change: Callable[[Form], Form]) -> Crossed:
        return Crossed(change(self.form), [change(form) for form in self.apart])


@dataclass(frozen=True)
class Fitter:
    """The cohort and its folds. Each model of it is a call of the engine."""

    cohort: Cohort
    arms: Arms
    folds: Sequence[Fold]
    effort: str
    seed: int
    executor: Executor
    progress: Progress = silent
    trials: list[Trial] = field(default_factory=list)
    """Of all the models so far, without their scores and fits."""

    @property
    def table(self) -> TableBlock:
        return self.cohort.table

    @cached_property
    def fold_of(self) -> Ints:
        found = np.empty(len(self.cohort), int)
        for fold in self.folds:
            found[fold.test] = fold.index
        return found

    def fit(
        self, cohort: Cohort, rows: Ints, menu: str, deadline: Deadline, known: Array | None = None
    ) -> Crossed:
        """Predictions of this cohort's outcome. `known` has that as each fold may know it."""
        folds = [
            Fold(
                fold.index,
                np.intersect1d(fold.train, rows, assume_unique=True),
                np.intersect1d(fold.test, rows, assume_unique=True),
                y=None if known is None else known[fold.index],
            )
            for fold in self.folds
        ]
        cohort = replace(cohort, weights=cohort.weights / cohort.weights[rows].mean())
        chosen = plan(cohort, rows, self.effort, None, self.seed, menu)
        ledger, scorers = cross_fit(cohort, rows, chosen, folds, self.executor, deadline)
        self.trials.extend(replace(trial, scores=None, fits=()) for trial in ledger.trials)
        width = len(cohort.table.names)
        form, *apart = (Chain((each.as_form(width), Respond(cohort.task))) for each in scorers)
        return Crossed(form, apart)

    def regress(
        self, cohort: Cohort, rows: Ints, y: Floats, weights: Floats, deadline: Deadline
    ) -> Crossed:
        """`y` may have a row for each fold."""
        own = self.held_out(y) if y.ndim > 1 else y
        shares = cohort.weights * weights
        origin = float(np.average(own[rows], weights=shares[rows]))
        unit = float(np.average((own[rows] - origin) ** 2, weights=shares[rows])) ** 0.5
        cohort = replace(cohort, task=Regression(origin, unit or 1.0), y=own, weights=shares)
        return self.fit(cohort, rows, "effect", deadline, y if y.ndim > 1 else None)

    def every(self, crossed: Crossed, x: Floats) -> Floats:
        """What each fold's form gives for all these rows, shaped `(outputs, folds, rows)`."""
        parts = np.array_split(x, 1 + len(x) // ROWS_AT_ONCE)
        found = self.executor.map(
            lambda form: np.vstack([form(part) for part in parts]), crossed.apart
        )
        return np.array(list(found), float).transpose(2, 0, 1)

    def held_out(self, values: Floats) -> Floats:
        """Each row's own fold's, of values shaped `(..., folds, rows)`."""
        return values[..., self.fold_of, np.arange(len(self.cohort))]

    def unsteady(self, values: Floats) -> Floats:
        """How much they would vary from one cohort to another, by the jackknife."""
        # A new patient's own outcome moves no model. So only models that saw a row are compared.
        saw = 1.0 * np.not_equal.outer(np.arange(len(self.folds)), self.fold_of)
        by_fold = np.moveaxis(values, -2, 0)
        return jackknife(by_fold, len(self.folds), saw[:, None] if values.ndim > 2 else saw)


def folds_for(cohort: Cohort, arms: Arms, seed: int) -> list[Fold]:
    """Balanced by arm, and within that by outcome."""
    strata = cohort.task.strata(cohort.y)
    both = replace(cohort, task=Multiclass(()), y=arms.codes * (strata.max() + 1) + strata)
    folds = make_folds(both, np.arange(len(cohort)), FOLDS, seed)
    if not all(arms.members[:, fold.test].any(axis=1).all() for fold in folds):
        raise InputError(
            f"An arm of {arms.name!r} lies in too few groups for each of {FOLDS} folds to hold "
            "some of it. Merge or drop the smallest arm."
        )
    return folds


def beside(cohort: Cohort, name: str, values: Floats) -> Cohort:
    """The cohort with these further columns. Among omics they would drown, and stand apart."""
    block, parts = cohort.table, dict(cohort.about.parts)
    names = distinct_names([*block.names, *[name] * values.shape[1]])
    added = np.arange(len(block.names), len(names))
    if (own := parts.get(TABLE)) and (len(own.columns) <= NARROW or own.assay == "records"):
        parts[TABLE] = replace(own, columns=np.append(own.columns, added))
    else:
        parts[distinct_names([*parts, name])[-1]] = Part(added)
    x = np.hstack([block.x, values], dtype=np.float32)
    wider = TableBlock(Schema(tuple(names), block.schema.kinds), x)
    return replace(cohort, blocks={TABLE: wider}, about=replace(cohort.about, parts=parts))
