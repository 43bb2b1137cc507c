"""Fitting pipelines on folds. A pipeline that fails is a result like any other."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from prognos.arrays import Floats
from prognos.clock import Deadline, OutOfTimeError
from prognos.cohort import Cohort
from prognos.executor import Executor
from prognos.sample import Sample
from prognos.search.folds import Fold
from prognos.search.ledger import Status, Trial
from prognos.search.pipeline import Fitted, Pipeline, Prefix, generator
from prognos.search.portfolio import Batch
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


@dataclass(frozen=True)
class Stage:
    """A fold's rows after some steps."""

    prefix: Prefix
    train: Sample
    test: Floats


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


def run_unit(cohort: Cohort, unit: Unit) -> list[Attempt]:
    attempts: list[Attempt] = []
    stages: list[Stage] = []
    for pipeline in unit.batch:
        started = time.thread_time()
        try:
            with np.errstate(all="ignore"):  # What overflows is caught in the scores.
                fitted, scores = _fit(cohort, pipeline, unit, stages)
            attempts.append(Attempt("done", time.thread_time() - started, fitted, scores))
        except OutOfTimeError:
            attempts.append(Attempt("out of time", time.thread_time() - started))
        except Exception as error:  # noqa: BLE001
            cause = f"{type(error).__name__}: {error}"
            attempts.append(Attempt("failed", time.thread_time() - started, error=cause))
    return attempts


def _fit(
    cohort: Cohort, pipeline: Pipeline, unit: Unit, stages: list[Stage]
) -> tuple[Fitted, Floats]:
    last = prepare(cohort, pipeline, unit, stages)
    rng = generator(unit.seed, unit.fold.index, pipeline.steps, pipeline.learner)
    path = pipeline.learner.fit_task(last.train, rng, pipeline.loss)
    scores = path.scores(last.test).astype(np.float32)
    if not np.isfinite(scores).all():
        raise FloatingPointError("some scores are not finite")
    return Fitted(last.prefix, path), scores


def prepare(cohort: Cohort, pipeline: Pipeline, unit: Unit, stages: list[Stage]) -> Stage:
    """Fit a pipeline's steps, reusing whichever of the last one's `stages` it shares."""
    unit.deadline.check()
    if not stages:
        stages.append(_opened(cohort, pipeline, unit))
    while tuple(step for step, _ in stages[-1].prefix) != pipeline.steps[: len(stages[-1].prefix)]:
        stages.pop()
    key = unit.seed, unit.fold.index
    for depth in range(len(stages[-1].prefix), len(pipeline.steps)):
        unit.deadline.check()
        step, last = pipeline.steps[depth], stages[-1]
        form, train = step.fit_apply(last.train, generator(*key, pipeline.steps[: depth + 1]))
        if not _branches(unit.batch, pipeline, depth):
            stages.pop()  # Nothing else starts from it, and it may be large.
        stages.append(Stage((*last.prefix, (step, form)), train, form(last.test)))
    return stages[-1]


def _opened(cohort: Cohort, pipeline: Pipeline, unit: Unit) -> Stage:
    block, gate, rows = (
        cohort.blocks[pipeline.block],
        next(iter(pipeline.steps), None),
        unit.fold.train,
    )
    train = cohort.sample(pipeline.block, rows, unit.deadline, read=not isinstance(gate, From))
    train = replace(train, screen=unit.fold.screen)
    # The refit scores a row too, so that it is checked as any fold is.
    scored = unit.fold.test if len(unit.fold.test) else rows[:1]
    if not isinstance(gate, From):
        return Stage((), train, block.read(scored))
    form, train = gate.open(block.x, rows, train)
    return Stage(((gate, form),), train, applied(form, block.x, scored))


def _branches(batch: Batch, pipeline: Pipeline, depth: int) -> bool:
    """Whether another pipeline shares the first `depth` steps, and not the next."""
    steps = pipeline.steps
    return any(
        other.steps[:depth] == steps[:depth] and other.steps[: depth + 1] != steps[: depth + 1]
        for other in batch
    )


def _trial(pipeline: Pipeline, attempts: Sequence[Attempt]) -> Trial:
    seconds = sum(attempt.seconds for attempt in attempts)
    if spoilt := [attempt for attempt in attempts if attempt.status != "done"]:
        return Trial(pipeline, spoilt[0].status, seconds, error=spoilt[0].error)
    scores = np.concatenate([a.scores for a in attempts if a.scores is not None], axis=-1)
    return Trial(pipeline, "done", seconds, scores, [a.fitted for a in attempts if a.fitted])
