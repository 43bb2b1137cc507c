"""Fitting pipelines on folds. A pipeline that fails is a result like any other."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, combinations, islice

import numpy as np

from prognos.arrays import Floats
from prognos.clock import Deadline, OutOfTimeError
from prognos.cohort import Cohort
from prognos.executor import Executor, LostError
from prognos.learners.base import FormPath
from prognos.model.forms import Chain
from prognos.model.media_forms import IfPresent
from prognos.sample import enriched
from prognos.search.description import in_short
from prognos.search.folds import Fold
from prognos.search.ledger import Status, Trial
from prognos.search.pipeline import Fitted, Pipeline, generator
from prognos.search.portfolio import Batch
from prognos.search.shelf import Shelf, Stage, Steps
from prognos.steps.gate import From, applied
from prognos.steps.media import Viewed


@dataclass(frozen=True)
class Unit:
    batch: Batch
    fold: Fold
    seed: int
    deadline: Deadline


@dataclass(frozen=True)
class Attempt:
    """One pipeline on one fold."""

    status: Status
    seconds: float = 0.0
    fitted: Fitted | None = None
    scores: Floats | None = None
    error: str = ""
    merit: float = 0.0
    fleeting: bool = False
    """Whether it might end otherwise another time."""
    reused: bool = False


Fitting = Callable[[Cohort, Sequence[Unit]], list[list[Attempt]]]


def run_trials(
    cohort: Cohort,
    batches: Sequence[Batch],
    folds: Sequence[Fold],
    seed: int,
    executor: Executor,
    deadline: Deadline,
) -> Iterator[Trial]:
    """Each pipeline's trial, in order, as its batch finishes."""
    lots: list[list[Unit]] = []
    for batch in batches:
        units = [Unit(batch, fold, seed, deadline) for fold in folds]
        lots += [units] if batch[0].learner.together else [[unit] for unit in units]
    results = chain.from_iterable(
        executor.dispatch(partial(attempted, executor, run_units, cohort), lots)
    )
    for batch in batches:
        for pipeline, *attempts in zip(batch, *islice(results, len(folds)), strict=True):
            yield _trial(pipeline, attempts)


def attempted(
    executor: Executor, fitting: Fitting, cohort: Cohort, units: Sequence[Unit]
) -> list[list[Attempt]]:
    """As the journal recalls them, or else by a worker."""
    batch, deadline = units[0].batch, units[0].deadline
    key = fitting.__name__, cohort, batch, [(unit.fold, unit.seed) for unit in units]
    if recalled := executor.journal.recall(*key):
        return [[replace(each, reused=True) for each in own] for own in recalled]
    try:
        kind = tuple(in_short(pipeline.learner) for pipeline in batch)
        found = executor.call(partial(fitting, cohort, units), deadline, kind)
    except OutOfTimeError:
        found = [[Attempt("out of time", fleeting=True)] * len(batch)] * len(units)
    except LostError as error:
        found = [[Attempt("failed", error=f"Lost: {error}", fleeting=True)]] * len(units)
        if len(batch) > 1:  # Only the one that is to blame is lost.
            lots = ([replace(unit, batch=(pipeline,)) for unit in units] for pipeline in batch)
            alone = [attempted(executor, fitting, cohort, lot) for lot in lots]
            found = [list(chain(*own)) for own in zip(*alone, strict=True)]
    if not any(each.fleeting for own in found for each in own):
        executor.journal.keep(found, *key)
    return found


def run_units(
    cohort: Cohort, units: Sequence[Unit], shelf: Shelf | None = None
) -> list[list[Attempt]]:
    """One batch on some folds. Each unit gets an attempt at each pipeline."""
    attempts: list[list[Attempt]] = []
    shelf = shelf or Shelf(math.inf, _forks(units[0].batch))
    for pipeline in units[0].batch:
        started = time.thread_time()
        try:
            with np.errstate(all="ignore"):  # What overflows is caught in the scores.
                found = _fit(cohort, pipeline, units, shelf)
        except OutOfTimeError:
            found = [Attempt("out of time", fleeting=True)] * len(units)
        except Exception as error:  # noqa: BLE001
            said = f"{type(error).__name__}: {error}"
            fleeting = isinstance(error, MemoryError | OSError | ImportError) or "bad_alloc" in said
            found = [Attempt("failed", error=said, fleeting=fleeting)] * len(units)
        seconds = (time.thread_time() - started) / len(units)
        attempts.append([replace(each, seconds=seconds) for each in found])
    return list(map(list, zip(*attempts, strict=True)))


def _fit(cohort: Cohort, pipeline: Pipeline, units: Sequence[Unit], shelf: Shelf) -> list[Attempt]:
    stages, learner = [prepare(cohort, pipeline, unit, shelf) for unit in units], pipeline.learner
    rngs = [generator(unit.seed, unit.fold.index, pipeline.steps, learner) for unit in units]
    paths, found = learner.fit_tasks([each.train for each in stages], rngs, pipeline.loss), []
    for unit, stage, path in zip(units, stages, paths, strict=True):
        fitted, scores = Fitted(stage.prefix, path), stage.scores(path)
        if isinstance(gate := next(iter(pipeline.steps), None), Viewed):
            fitted = _if_present(cohort, gate, unit.fold, fitted, scores)
        if not np.isfinite(scores).all():
            raise FloatingPointError("some scores are not finite")
        found.append(Attempt("done", fitted=fitted, scores=scores))
    return found


def _if_present(cohort: Cohort, gate: Viewed, fold: Fold, fitted: Fitted, scores: Floats) -> Fitted:
    """A medium says nothing of a patient who lacks it: their `scores` become the constant's."""
    null = cohort.task.null(cohort.y[fold.train], cohort.weights[fold.train]).astype(np.float32)
    columns, steps = (
        cohort.about.parts[str(gate.part)].views[gate.view],
        [f for _, f in fitted.prefix],
    )
    forms = [
        IfPresent(Chain((*steps, fitted.path.form(k))), columns, null) for k in range(len(scores))
    ]
    if len(fold.test):
        scores[..., ~forms[0].present(cohort.table.read(fold.test))] = null[:, None]
    return Fitted((), FormPath(forms))


def prepare(cohort: Cohort, pipeline: Pipeline, unit: Unit, shelf: Shelf) -> Stage:
    """Fit a pipeline's steps, from as far along as any that are on the shelf."""
    unit.deadline.check()
    fold, steps = unit.fold.index, pipeline.steps
    stage = shelf.furthest(fold, steps) or _opened(cohort, pipeline, unit)
    stage = replace(stage, train=replace(stage.train, deadline=unit.deadline))
    for depth in range(len(stage.prefix), len(steps)):
        shelf.put(fold, stage)
        unit.deadline.check()
        form, train = steps[depth].fit_apply(
            stage.train, generator(unit.seed, fold, steps[: depth + 1])
        )
        stage = stage.then(steps[depth], form, train)
    shelf.put(fold, stage)
    return stage


def _opened(cohort: Cohort, pipeline: Pipeline, unit: Unit) -> Stage:
    block, gate = cohort.blocks[pipeline.block], next(iter(pipeline.steps), None)
    rows, factors = unit.fold.train, None
    if pipeline.most_rows and len(rows) > pipeline.most_rows:
        kept, factors = enriched(cohort.task.strata(cohort.y[rows]), pipeline.most_rows)
        rows = rows[kept]
    train = cohort.sample(pipeline.block, rows, unit.deadline, read=not isinstance(gate, From))
    if factors is not None:
        train = replace(
            train, weights=(train.weights * factors / factors.mean()).astype(np.float32)
        )
    y = train.y if unit.fold.y is None else unit.fold.y[rows]
    train = replace(train, y=y, screen=unit.fold.screen)
    # The refit scores a row too, so that it is checked as any fold is.
    scored = unit.fold.test if len(unit.fold.test) else rows[:1]
    if not isinstance(gate, From):
        return Stage((), train, block.read(scored))
    form, train = gate.open(block.x, rows, train, block.shortlists)
    return Stage(((gate, form),), train, applied(form, block.x, scored))


def _forks(batch: Batch) -> set[Steps]:
    """The first steps after which two pipelines part. Other stages are let go."""
    found = set()
    for first, second in combinations((pipeline.steps for pipeline in batch), 2):
        shared = (first[:depth] for depth in range(len(first), -1, -1))
        found.add(next(each for each in shared if each == second[: len(each)]))
    return found


def _trial(pipeline: Pipeline, attempts: Sequence[Attempt]) -> Trial:
    seconds, reused = sum(a.seconds for a in attempts), all(a.reused for a in attempts)
    if spoilt := [attempt for attempt in attempts if attempt.status != "done"]:
        return Trial(pipeline, spoilt[0].status, seconds, error=spoilt[0].error, reused=reused)
    scores = np.concatenate([a.scores for a in attempts if a.scores is not None], axis=-1)
    fits = [attempt.fitted for attempt in attempts if attempt.fitted]
    return Trial(pipeline, "done", seconds, scores, fits, reused=reused)
