"""The one engine: a function of a cohort, some of its rows and a plan. It touches no file."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.assess.assessment import Assessment
from prognos.assess.bootstrap import assess, favoured
from prognos.assess.evidence import Evidence
from prognos.assess.transport import assess_apart
from prognos.blocks.table import TABLE
from prognos.clock import Deadline, OutOfTimeError
from prognos.cohort import Cohort
from prognos.deep.exploration import Exploration, Explored, explore
from prognos.deep.helm import Helm
from prognos.errors import FaultError, InputError
from prognos.executor import Executor
from prognos.genetics.screening import screens
from prognos.model.model import Scorer
from prognos.search.candidates import baselines_of, candidates_of
from prognos.search.delivery import Member, merge
from prognos.search.description import in_short
from prognos.search.folds import Fold, make_folds, may_average, revealing
from prognos.search.ledger import Ledger, Trial
from prognos.search.phases import Phases
from prognos.search.pipeline import Fitted, Pipeline, generator
from prognos.search.portfolio import Plan
from prognos.search.stacking import Blend, Candidates
from prognos.search.trials import run_trials

Progress = Callable[[str, float], None]
"""Is told what is being done, and what share of the whole is finished."""

SEARCH_SHARE = 0.7
"""Of a budget. The rest is kept back for the estimate and the refit."""
INNER_FOLDS = 2


def silent(doing: str, share: float) -> None:
    """The `Progress` that shows nothing."""


@dataclass(frozen=True)
class Result:
    plan: Plan
    ledger: Ledger
    candidates: Candidates
    blend: Blend
    assessment: Assessment
    scorer: Scorer
    explored: dict[str, Explored] = field(default_factory=dict)

    def fold_scorer(self, fold: Fold) -> Scorer:
        """The same blend, of forms that never saw the fold's test rows."""
        return _fold_scorer(self.ledger, self.candidates, self.blend, fold)

    def evidence(self, cohort: Cohort) -> Evidence:
        def parts() -> list[tuple[Scorer, Ints]]:
            ends = np.cumsum([len(fold.test) for fold in self.ledger.folds])
            places = np.split(np.arange(ends[-1]), ends[:-1])
            return list(zip(map(self.fold_scorer, self.ledger.folds), places, strict=True))

        held_out = self.ledger.rows, self.candidates, self.assessment.departures
        return Evidence(
            cohort, *held_out, self.scorer, parts, self.plan.seed, self.assessment.wobble
        )


def learn(
    cohort: Cohort,
    rows: Ints,
    plan: Plan,
    executor: Executor,
    deadline: Deadline,
    progress: Progress = silent,
    exploration: Exploration | None = None,
    helm: Helm | None = None,
) -> Result:
    share = SEARCH_SHARE if cohort.sites is None else SEARCH_SHARE / 2
    explored, started = {}, time.monotonic()
    shown: Progress = (lambda doing, done: progress(doing, done / 10)) if exploration else progress
    ledger, candidates = search(
        cohort, rows, plan, executor, deadline.share(share), shown, helm=helm
    )
    if exploration:
        # What is left to do takes about as long as the portfolio did.
        limit = deadline.share(0.96).less((time.monotonic() - started) * (1 - share) / share)
        explored = explore(cohort, ledger, plan, exploration, executor, limit.of_search(), progress)
        ledger.trials.extend(each.trial for each in explored.values())
        candidates = candidates_of(cohort, ledger, plan)
    progress("estimating performance", 0.85)
    weights = cohort.weights[ledger.rows]
    rivals = [replace(candidates, quilted=True)] * (len(cohort.task.patches) > 1)
    if phases := Phases.of(cohort, ledger.rows):
        rivals = [replace(candidates, phases=phases)]
    if rivals and cohort.exchangeable and plan.blended:
        candidates = favoured([candidates, *rivals], weights, plan, executor, deadline.share(0.3))
    (blend,) = candidates.choose(weights[None])
    assessment = _assess(cohort, ledger, candidates, blend, plan, executor, deadline.share(0.6))
    progress("fitting the final model", 0.95)
    scorer = _deliver(cohort, rows, plan, ledger, blend, executor, deadline)
    return Result(plan, ledger, candidates, blend, assessment, scorer, explored)


def cross_fit(
    cohort: Cohort,
    rows: Ints,
    plan: Plan,
    folds: Sequence[Fold],
    executor: Executor,
    deadline: Deadline,
) -> tuple[Ledger, list[Scorer]]:
    """The model, and then one for each fold that was fitted and chosen without it. No estimate.

    Other results rest on it, so no deadline stops the first of its candidates.
    """
    constant, first, *rest = plan.batches
    plan = replace(plan, batches=(constant + first, *rest))
    limit = deadline.share(SEARCH_SHARE)
    ledger, candidates = search(cohort, rows, plan, executor, limit, folds=folds)
    weights = cohort.weights[ledger.rows]
    without = [weights * ~np.isin(ledger.rows, fold.test) for fold in folds]
    blend, *blends = candidates.choose(np.array([weights, *without]))
    apart = (_fold_scorer(ledger, candidates, *each) for each in zip(blends, folds, strict=True))
    return ledger, [_deliver(cohort, rows, plan, ledger, blend, executor, deadline), *apart]


def _fold_scorer(ledger: Ledger, candidates: Candidates, blend: Blend, fold: Fold) -> Scorer:
    members = [
        _member(trial.pipeline, fold.index, gains, trial.fits[fold.index], point)
        for trial, gains, point in _chosen(ledger, blend)
    ]
    null = candidates.null[:, sum(len(each.test) for each in ledger.folds[: fold.index])]
    return _scorer(members, null, blend)


def _assess(
    cohort: Cohort,
    ledger: Ledger,
    candidates: Candidates,
    blend: Blend,
    plan: Plan,
    executor: Executor,
    deadline: Deadline,
) -> Assessment:
    weights, baselines = cohort.weights[ledger.rows], baselines_of(ledger)
    if cohort.exchangeable:
        return assess(candidates, weights, blend, baselines, plan, executor, deadline)
    choices = []
    for fold in ledger.folds:
        if cohort.sites is None:  # The scores of earlier periods owe nothing to later ones.
            earlier = weights * np.isin(ledger.rows, fold.train)
            apart: Blend | None = candidates.choose(earlier[None])[0]
        else:
            limit = deadline.share(0.9 / (len(ledger.folds) - fold.index))
            apart = _chosen_within(cohort, fold.train, ledger, plan, executor, limit)
            apart = apart and candidates.joined_by_searches(apart)
        choices.append((apart or candidates.uninformed(), np.isin(ledger.rows, fold.test)))
    return assess_apart(candidates, weights, choices, baselines, plan, executor, deadline)


def _chosen_within(
    cohort: Cohort, rows: Ints, outer: Ledger, plan: Plan, executor: Executor, deadline: Deadline
) -> Blend | None:
    """A blend of the outer trials, from a search on these rows alone, if they allow one.

    The outer scores of other sites will not do, since the held-out site trained their models.
    """
    done = [trial.pipeline.name for trial in outer.done if trial.pipeline.stake == 1]
    try:
        folds = make_folds(cohort, rows, INNER_FOLDS, plan.seed)
    except InputError:  # They are all from one site.
        return None
    inner, candidates = search(cohort, rows, plan.among(done), executor, deadline, folds=folds)
    if len(inner.done) < len(done):
        return None
    return candidates.choose(cohort.weights[inner.rows][None])[0]


def search(
    cohort: Cohort,
    rows: Ints,
    plan: Plan,
    executor: Executor,
    deadline: Deadline,
    progress: Progress = silent,
    folds: Sequence[Fold] = (),
    helm: Helm | None = None,
) -> tuple[Ledger, Candidates]:
    """The first half of `learn`: every trial's out-of-fold scores."""
    folds = list(folds or make_folds(cohort, rows, plan.folds, plan.seed))
    folds.append(Fold(len(folds), rows, rows[:0]))
    deadline = deadline.of_search()
    if plan.scan:
        progress("screening the genotypes", 0.02)
        trains, rng = [fold.train for fold in folds], generator(plan.seed, "screens")
        with suppress(OutOfTimeError):
            found = screens(cohort, trains, plan.scan, rng, executor, deadline.share(0.7))
            folds = [replace(fold, screen=each) for fold, each in zip(folds, found, strict=True)]
    ledger = Ledger(folds[:-1], folds[-1])
    total = sum(map(len, plan.batches))
    # No deadline stops the constant model, so there is always one to deliver.
    constant, *batches = plan.batches
    ledger.trials.extend(
        run_trials(cohort, [constant], ledger.folds, plan.seed, executor.here, Deadline())
    )
    if not ledger.done:
        raise FaultError(f"Not even the constant model was fitted: {ledger.trials[0].error}.")
    for trial in run_trials(cohort, batches, ledger.folds, plan.seed, executor, deadline):
        ledger.trials.append(trial)
        if helm and trial.scores is not None:
            helm.trials.append(_as_watched(cohort, ledger, trial.pipeline, trial.scores))
        progress(f"tried {trial.pipeline.name}", 0.85 * len(ledger.trials) / total)
    return ledger, candidates_of(cohort, ledger, plan)


def _as_watched(
    cohort: Cohort, ledger: Ledger, pipeline: Pipeline, scores: Floats
) -> dict[str, Any]:
    y, weights = cohort.y[ledger.rows], cohort.weights[ledger.rows]
    own, constant = (
        cohort.task.losses(each, y) @ weights / weights.sum()
        for each in (scores, ledger.paths()[0])
    )
    return {
        "learner": in_short(pipeline.learner),
        "settings": {},
        "loss": float(own.min() - constant[0]),
    }


def _chosen(ledger: Ledger, blend: Blend) -> list[tuple[Trial, Floats, int]]:
    each = zip(ledger.done[1:], blend.gains, blend.points.tolist(), strict=True)
    return [(trial, gains, point) for trial, gains, point in each if gains.any()]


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
    always = not (plan.blended and may_average(cohort, ledger.folds))
    if revealing(cohort, ledger.folds) or not plan.blended:  # Cut short, it would average them.
        deadline = Deadline()
    wanted = {
        trial.pipeline.name for trial, _, _ in chosen if always or trial.pipeline.learner.refits
    }
    whole = ledger.whole
    refits = run_trials(cohort, plan.among(wanted).batches, [whole], plan.seed, executor, deadline)
    refitted = {trial.pipeline: trial.fits for trial in refits}
    members = []
    for trial, gains, point in chosen:
        refit = [trial.refit] if trial.refit else refitted.get(trial.pipeline)
        fits = {whole.index: refit[0]} if refit else dict(enumerate(trial.fits))
        for fold, fitted in fits.items():
            members.append(_member(trial.pipeline, fold, gains / len(fits), fitted, point))
    return _scorer(members, cohort.task.null(cohort.y[rows], cohort.weights[rows]), blend)


def _member(pipeline: Pipeline, fold: int, gains: Floats, fitted: Fitted, point: int) -> Member:
    return Member.of(pipeline.block, (fold, pipeline.most_rows), gains, fitted, point)


def _scorer(members: list[Member], null: Floats, blend: Blend) -> Scorer:
    forms, bias = merge(members), np.asarray((1 - blend.gains.sum(axis=0)) * null + blend.shift)
    if not (blend.phases and forms):
        return Scorer(forms, bias.reshape(-1, len(null))[0])
    mixed = blend.phases.mixing(forms[TABLE], bias + blend.lifts[:, None])
    return Scorer({TABLE: mixed}, np.zeros(len(null)))
