"""Fitting pipelines on folds. A pipeline that fails is a result like any other."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, islice

import numpy as np

from prognos.arrays import Floats
from prognos.clock import Deadline, OutOfTimeError
from prognos.cohort import Cohort
from prognos.executor import Executor
from prognos.search.folds import Fold
from prognos.search.ledger import Status, Trial
from prognos.search.pipeline import Fitted, Pipeline, generator
from prognos.search.portfolio import Batch
from prognos.search.shelf import Shelf, Stage, Steps
from prognos.steps.gate import From, applied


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
    seconds: float
    fitted: Fitted | None = None
    scores: Floats | None = None
    error: str = ""
    merit: float = 0.0


def run_trials(
    cohort: Cohort,
    batches: Sequence[Batch],
    folds: Sequence[Fold],
    seed: int,
    executor: Executor,
    deadline: Deadline,
) -> Iterator[Trial]:
    """Each pipeline's trial, in order, as its batch finishes."""
    units = [Unit(batch, fold, seed, deadline) for batch in batches for fold in folds]
    results = executor.map(partial(run_unit, cohort), units)
    for batch in batches:
        for pipeline, *attempts in zip(batch, *islice(results, len(folds)), strict=True):
            yield _trial(pipeline, attempts)


def run_unit(cohort: Cohort, unit: Unit, shelf: Shelf | None = None) -> list[Attempt]:
    attempts: list[Attempt] = []
    shelf = shelf or Shelf(math.inf, _forks(unit.batch))
    for pipeline in unit.batch:
        started = time.thread_time()
        try:
            with np.errstate(all="ignore"):  # What overflows is caught in the scores.
                fitted, scores = _fit(cohort, pipeline, unit, shelf)
            attempts.append(Attempt("done", time.thread_time() - started, fitted, scores))
        except OutOfTimeError:
            attempts.append(Attempt("out of time", time.thread_time() - started))
        except Exception as error:  # noqa: BLE001
            cause = f"{type(error).__name__}: {error}"
            attempts.append(Attempt("failed", time.thread_time() - started, error=cause))
    return attempts


def _fit(cohort: Cohort, pipeline: Pipeline, unit: Unit, shelf: Shelf) -> tuple[Fitted, Floats]:
    last = prepare(cohort, pipeline, unit, shelf)
    rng = generator(unit.seed, unit.fold.index, pipeline.steps, pipeline.learner)
    path = pipeline.learner.fit_task(last.train, rng, pipeline.loss)
    scores = path.scores(last.test).astype(np.float32)
    if not np.isfinite(scores).all():
        raise FloatingPointError("some scores are not finite")
    return Fitted(last.prefix, path), scores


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
        stage = Stage((*stage.prefix, (steps[depth], form)), train, form(stage.test))
    shelf.put(fold, stage)
    return stage


def _opened(cohort: Cohort, pipeline: Pipeline, unit: Unit) -> Stage:
    block, gate, rows = (
        cohort.blocks[pipeline.block],
        next(iter(pipeline.steps), None),
        unit.fold.train,
    )
    train = cohort.sample(pipeline.block, rows, unit.deadline, read=not isinstance(gate, From))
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
    seconds = sum(attempt.seconds for attempt in attempts)
    if spoilt := [attempt for attempt in attempts if attempt.status != "done"]:
        return Trial(pipeline, spoilt[0].status, seconds, error=spoilt[0].error)
    scores = np.concatenate([a.scores for a in attempts if a.scores is not None], axis=-1)
    return Trial(pipeline, "done", seconds, scores, [a.fitted for a in attempts if a.fitted])
