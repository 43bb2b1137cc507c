"""The one engine: a function of a cohort, some of its rows and a plan. It touches no file."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.assess.bootstrap import Assessment, assess
from prognos.clock import Deadline
from prognos.cohort import Cohort
from prognos.model.model import Scorer
from prognos.search.delivery import Member, merge
from prognos.search.executor import Executor
from prognos.search.folds import Fold, make_folds
from prognos.search.ledger import Ledger, Trial
from prognos.search.portfolio import CONSTANT, PLAIN_LINEAR, Plan
from prognos.search.stacking import Blend, Candidates
from prognos.search.trials import run_trials

Progress = Callable[[str, float], None]
"""Is told what is being done, and what share of the whole is finished."""

SEARCH_SHARE = 0.7
"""Of a budget. The rest is kept back for the estimate and the refit."""


@dataclass(frozen=True)
class Result:
    plan: Plan
    ledger: Ledger
    candidates: Candidates
    blend: Blend
    assessment: Assessment
    scorer: Scorer

    def fold_scorer(self, fold: Fold) -> Scorer:
        """The same blend, of forms that never saw the fold's test rows."""
        members = [
            Member.of(trial.pipeline.block, fold.index, weight, trial.fits[fold.index], point)
            for trial, weight, point in _chosen(self.ledger, self.blend)
        ]
        null = self.candidates.null[:, sum(len(f.test) for f in self.ledger.folds[: fold.index])]
        return _scorer(members, null, self.blend)


def learn(
    cohort: Cohort,
    rows: Ints,
    plan: Plan,
    executor: Executor,
    deadline: Deadline,
    progress: Progress = lambda doing, share: None,
) -> Result:
    ledger = _search(cohort, rows, plan, executor, deadline.share(SEARCH_SHARE), progress)
    progress("estimating performance", 0.85)
    (null,), *paths = ledger.paths()
    scored, weights = ledger.rows, cohort.weights[ledger.rows]
    departures = [path - null for path in paths]
    candidates = Candidates(
        cohort.task,
        cohort.y[scored],
        cohort.groups[scored],
        null,
        departures,
        plan.metric,
        None if cohort.sites is None else cohort.sites[scored],
    )
    (blend,) = candidates.choose(weights[None])
    names = [trial.pipeline.name for trial in ledger.done[1:]]
    baselines: dict[str, int | None] = {CONSTANT: None}
    if PLAIN_LINEAR in names:
        baselines[PLAIN_LINEAR] = names.index(PLAIN_LINEAR)
    assessment = assess(
        candidates,
        weights,
        blend,
        baselines,
        plan.resamples,
        plan.seed,
        executor,
        deadline.share(0.6),
    )
    progress("fitting the final model", 0.95)
    scorer = _deliver(cohort, rows, plan, ledger, blend, executor, deadline)
    return Result(plan, ledger, candidates, blend, assessment, scorer)


def _search(
    cohort: Cohort,
    rows: Ints,
    plan: Plan,
    executor: Executor,
    deadline: Deadline,
    progress: Progress,
) -> Ledger:
    ledger = Ledger(make_folds(cohort, rows, plan.folds, plan.seed))
    total = sum(map(len, plan.batches))
    # No deadline stops the constant model, so there is always one to deliver.
    for batches, limit in (plan.batches[:1], Deadline()), (plan.batches[1:], deadline):
        try:
            for trial in run_trials(cohort, batches, ledger.folds, plan.seed, executor, limit):
                ledger.trials.append(trial)
                progress(f"tried {trial.pipeline.name}", 0.85 * len(ledger.trials) / total)
        finally:
            limit.expire()  # After Ctrl-C, this stops the fits that are still running.
    return ledger


def _chosen(ledger: Ledger, blend: Blend) -> list[tuple[Trial, float, int]]:
    each = zip(ledger.done[1:], blend.weights.tolist(), blend.points.tolist(), strict=True)
    return [(trial, weight, point) for trial, weight, point in each if weight > 0]


def _deliver(
    cohort: Cohort,
    rows: Ints,
    plan: Plan,
    ledger: Ledger,
    blend: Blend,
    executor: Executor,
    deadline: Deadline,
) -> Scorer:
    """Refit the chosen pipelines on all rows; any that is not refitted averages its folds."""
    chosen = _chosen(ledger, blend)
    # Going forward in time no fold has seen the latest rows, and by site each lacks a whole site.
    always = cohort.times is not None or cohort.sites is not None
    wanted = {trial.pipeline for trial, _, _ in chosen if always or trial.pipeline.learner.refits}
    batches = [tuple(p for p in batch if p in wanted) for batch in plan.batches]
    whole = Fold(len(ledger.folds), rows, rows[:0])
    refits = run_trials(cohort, list(filter(None, batches)), [whole], plan.seed, executor, deadline)
    refitted = {trial.pipeline: trial.fits for trial in refits}
    members = []
    for trial, weight, point in chosen:
        refit = refitted.get(trial.pipeline)
        fits = {whole.index: refit[0]} if refit else dict(enumerate(trial.fits))
        for fold, fitted in fits.items():
            members.append(Member.of(trial.pipeline.block, fold, weight / len(fits), fitted, point))
    return _scorer(members, cohort.task.null(cohort.y[rows], cohort.weights[rows]), blend)


def _scorer(members: list[Member], null: Floats, blend: Blend) -> Scorer:
    return Scorer(merge(members), np.asarray((1 - blend.weights.sum()) * null + blend.shift))
