"""The estimate for other sites, or for later patients.

Patients of one site or period share its quirks, so a bootstrap of patients would let the choice
of model learn them. Here each fold is scored by a choice that was made wholly without it.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, Mask, how_many
from prognos.assess.assessment import (
    AT_ONCE,
    MODEL,
    Assessment,
    Baselines,
    resampled,
    times_drawn,
)
from prognos.assess.bootstrap import WIDENING
from prognos.assess.intervals import Support
from prognos.clock import Deadline
from prognos.executor import Executor
from prognos.search.portfolio import Plan
from prognos.search.stacking import Blend, Candidates
from prognos.tasks.metrics import mean_where_defined

FEWEST_DEGREES = 3
"""With two or three sites, Student's t would stretch any interval over the whole scale."""


def assess_apart(
    candidates: Candidates,
    weights: Floats,
    choices: Sequence[tuple[Blend, Mask]],
    baselines: Baselines,
    plan: Plan,
    executor: Executor,
    deadline: Deadline,
) -> Assessment:
    """Each of `choices` is a blend, and the rows that it never saw and is to score."""
    scores = {name: np.zeros_like(candidates.null) for name in (MODEL, *baselines)}
    for blend, scored in choices:
        scores[MODEL][:, scored] = candidates.departure(blend)[:, scored]
        for name, trials in baselines.items():
            own = candidates.among(trials).uninformed()
            if len(trials) == 1:
                own = replace(own, parts=np.eye(len(own.points))[:, trials])
            scores[name][:, scored] = candidates.departure(replace(own, points=blend.points))[
                :, scored
            ]
    work = partial(_resample, candidates, weights, scores)
    parts = resampled(work, plan.resamples, plan.seed, executor, deadline)
    support, stretch = Support.of(candidates.task, candidates.y, candidates.groups, weights), 1.0
    if candidates.sites is not None:
        sites = max(how_many(candidates.sites) - 1, FEWEST_DEGREES)
        support = replace(support, degrees=min(support.degrees, sites))
        stretch = WIDENING * np.sqrt(1 + 1 / sites)  # A bootstrap of few sites varies too little.
    draws: dict[str, Floats] = {}
    for name, each in scores.items():
        values = np.hstack([part[name] for part in parts])
        means = mean_where_defined(list(values.T))[:, None]
        observed = candidates.measure(each, weights, list(candidates.task.metrics))[:, None]
        draws[name] = observed + stretch * (values - means)
    return Assessment.of(candidates.task, draws, support, scores[MODEL])


def _resample(
    candidates: Candidates, weights: Floats, scores: dict[str, Floats], rng: Generator
) -> dict[str, Floats]:
    drawn = weights * times_drawn(candidates.groups, AT_ONCE, rng)
    if candidates.sites is not None:
        drawn *= times_drawn(candidates.sites, AT_ONCE, rng)
    metrics = list(candidates.task.metrics)
    return {name: candidates.measure(each, drawn, metrics) for name, each in scores.items()}
