"""From a ledger to the candidates for a blend, and the baselines to compare it with."""

import numpy as np

from prognos.annotations import GENOTYPES
from prognos.arrays import Array, Floats, Ints
from prognos.cohort import Cohort, effective_size
from prognos.search.ledger import Ledger
from prognos.search.portfolio import BEST_SET, CONSTANT, COVARIATES, GBLUP, PLAIN_LINEAR, Plan
from prognos.search.stacking import Candidates


def candidates_of(cohort: Cohort, ledger: Ledger, plan: Plan) -> Candidates:
    (null,), *paths = ledger.paths()
    rows, pipelines = ledger.rows, [trial.pipeline for trial in ledger.done[1:]]
    y, paths = cohort.y[rows], centred(cohort, rows, [path - null for path in paths])
    if not cohort.exchangeable:
        y = np.concatenate(
            [cohort.task.apart(cohort.y[f.test], cohort.weights[f.test]) for f in ledger.folds]
        )
    preferences = [pipeline.learner.preferences() for pipeline in pipelines]
    return Candidates(
        cohort.task,
        y,
        cohort.groups[rows],
        null,
        paths,
        plan.metric,
        worth=_worth(cohort, rows, y, null),
        shifts=cohort.exchangeable,
        sites=_ranked_within(cohort, ledger),
        families=[pipeline.family for pipeline in pipelines],
        stakes={t: pipeline.stake for t, pipeline in enumerate(pipelines) if pipeline.stake != 1},
        preferences={t: each for t, each in enumerate(preferences) if each is not None},
        doubted=[t for t, pipeline in enumerate(pipelines) if pipeline.family == GENOTYPES],
        firm=COVARIATES,
        population=None if cohort.population is None else cohort.population[rows],
        blended=plan.blended,
    )


def _worth(cohort: Cohort, rows: Ints, y: Array, null: Floats) -> float:
    """A patient's rows count as one only as far as their outcomes are alike (a design effect)."""
    groups, weights = cohort.groups[rows], cohort.weights[rows]
    least = effective_size(groups, weights) / len(rows)
    if not cohort.about.summaries or np.bincount(groups).max() == 1:
        return least
    errors = cohort.task.expand(null, y, weights).gradient
    together = sum(np.square(np.bincount(groups, each)).sum() for each in errors)
    return float(np.clip((np.square(errors) / weights).sum() / (together + 1e-30), least, 1))


def centred(cohort: Cohort, rows: Ints, paths: list[Floats]) -> list[Floats]:
    """Batches that are not held out whole are compared only within themselves."""
    if cohort.batches is None or np.array_equal(cohort.batches, np.asarray(cohort.sites)):
        return paths
    members = np.equal.outer(cohort.batches[rows], np.unique(cohort.batches[rows]))
    shares = (members / members.sum(axis=0)).astype(np.float32)
    return [path - path @ shares @ members.T for path in paths]


def _ranked_within(cohort: Cohort, ledger: Ledger) -> Ints | None:
    """Pooled, a model of a few groups ranks below chance in each. Noise would beat it."""
    for strata in cohort.sites, cohort.batches:
        if strata is not None:
            return strata[ledger.rows]
    if cohort.exchangeable and any(trial.pipeline.name == COVARIATES for trial in ledger.done):
        return np.concatenate([np.full(len(fold.test), fold.index) for fold in ledger.folds])
    return None


def baselines_of(ledger: Ledger) -> dict[str, list[int]]:
    """With several parts, each by itself and all but each are among them."""
    pipelines = [trial.pipeline for trial in ledger.done[1:]]
    named = (PLAIN_LINEAR, COVARIATES, BEST_SET)
    found = {CONSTANT: list[int]()} | {
        p.name: [t] for t, p in enumerate(pipelines) if p.name in named
    }
    if any(p.name == GBLUP for p in pipelines):  # It is the plain linear model of genotypes.
        linear = (COVARIATES, GBLUP)
        found[PLAIN_LINEAR] = [
            t
            for t, p in enumerate(pipelines)
            if p.name in linear or p.name.startswith(PLAIN_LINEAR)
        ]
    families = {t: p.family for t, p in enumerate(pipelines) if p.family is not None}
    parts = [family for family in dict.fromkeys(families.values()) if family != COVARIATES]
    for part in parts if len(parts) > 1 else ():
        found[f"only {part}"] = [
            t for t, family in families.items() if family in (part, COVARIATES)
        ]
        found[f"without {part}"] = [t for t, family in families.items() if family != part]
    return found
