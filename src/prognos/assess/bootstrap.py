"""The estimate of performance, corrected for having chosen the best of many candidates.

This is bootstrap bias correction (Tsamardinos, Greasidou and Borboudakis 2018): draw groups with
replacement, make the whole choice again on those drawn, and score it on the rest.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats
from prognos.assess.assessment import (
    AT_ONCE,
    FEWEST_RESAMPLES,
    MODEL,
    Assessment,
    Baselines,
    resampled,
    times_drawn,
)
from prognos.assess.intervals import Support
from prognos.clock import Deadline
from prognos.executor import Executor
from prognos.search.portfolio import Plan
from prognos.search.stacking import Blend, Candidates
from prognos.tasks import Task
from prognos.tasks.metrics import Metric

CARRY_OVER = 0.5
"""The rows left out were training rows for the scores of those drawn, so some luck carries over.

Where candidates differ only in the noise that they fit, a cross-validated score is a sum over
pairs of rows. Left-out rows then share a third of the gain from choosing, which is half of the
gap between drawn and left-out rows. docs/methods has the derivation.
"""
WIDENING = 1.2
"""Those same pairs make a cross-validated score vary more than resampling its rows can show.

This factor on the spread restores 95% coverage in the worst case, which is having no signal.
"""
UNBLENDED = 1.5
"""The same for one small model, which a few lucky columns can carry through every fold."""
CLEAR_SIGNAL = (8, 16)
"""Between so many spreads above chance, the pairs cease to matter and the widening fades out."""


@dataclass(frozen=True)
class Resamples:
    values: dict[str, Floats]
    """For each model, `(resamples, metrics, 2)`: on the rows drawn, and on those left out."""
    departures: Floats
    squares: Floats
    times_out: Floats


def assess(
    candidates: Candidates,
    weights: Floats,
    blend: Blend,
    baselines: Baselines,
    plan: Plan,
    executor: Executor,
    deadline: Deadline,
) -> Assessment:
    work = partial(_resample, candidates, weights, blend, baselines, list(candidates.task.metrics))
    parts = resampled(work, plan.resamples, plan.seed, executor, deadline)
    values = {name: np.concatenate([p.values[name] for p in parts]) for name in parts[0].values}
    widening = widening_for(values[MODEL][:, 0, 1], candidates.task, plan.blended)
    metrics = candidates.task.metrics.values()
    draws = {name: corrected(each, metrics, widening) for name, each in values.items()}
    times_out = np.sum([part.times_out for part in parts], axis=0)
    departures = np.sum([part.departures for part in parts], axis=0) / np.maximum(times_out, 1)
    squares = np.sum([part.squares for part in parts], axis=0) / np.maximum(times_out, 1)
    support = Support.of(candidates.task, candidates.y, candidates.groups, weights)
    wobble = np.maximum(squares - np.square(departures).mean(axis=0), 0)
    return replace(Assessment.of(candidates.task, draws, support, departures), wobble=wobble)


def favoured(
    rivals: Sequence[Candidates],
    weights: Floats,
    plan: Plan,
    executor: Executor,
    deadline: Deadline,
) -> Candidates:
    """The way of blending with the best corrected estimate on a few resamples. Ties go first."""
    metric = rivals[0].task.metrics[plan.metric]

    def estimate(rival: Candidates) -> float:
        work = partial(_resample, rival, weights, rival.choose(weights[None])[0], {}, [plan.metric])
        parts = resampled(work, FEWEST_RESAMPLES, plan.seed, executor, deadline)
        (draws,) = corrected(np.concatenate([part.values[MODEL] for part in parts]), [metric], 1)
        return metric.sign * float(np.nansum(draws))

    return rivals[0] if deadline.passed else max(rivals, key=estimate)


def _resample(
    candidates: Candidates,
    weights: Floats,
    blend: Blend,
    baselines: Baselines,
    metrics: list[str],
    rng: Generator,
) -> Resamples:
    times = times_drawn(candidates.groups, AT_ONCE, rng)
    sides = np.stack([times, times == 0], axis=1) * weights
    departures, scored = np.zeros_like(candidates.null), []
    squares = np.zeros(len(weights))
    for choice, both in zip(candidates.choose(sides[:, 0], blend), sides, strict=True):
        departure = candidates.departure(choice)
        scored.append(candidates.measure(departure, both, metrics))
        departures += departure * (both[1] > 0)
        squares += np.square(departure).mean(axis=0) * (both[1] > 0)
    values = {MODEL: np.array(scored)}
    for name, trials in baselines.items():
        if len(trials) > 1:
            choices = candidates.among(trials).choose(sides[:, 0])
            each = zip(map(candidates.departure, choices), sides, strict=True)
            values[name] = np.array([candidates.measure(*pair, metrics) for pair in each])
            continue
        path, points = np.zeros_like(departures)[None], np.zeros(AT_ONCE, int)
        if trials:
            path, points = (
                candidates.paths[trials[0]],
                candidates.costs(trials[0], sides[:, 0]).argmin(axis=0),
            )
        values[name] = np.empty_like(values[MODEL])
        for point in np.unique(points):
            measured = candidates.measure(path[point], sides[points == point], metrics)
            values[name][points == point] = measured.swapaxes(0, 1)
    return Resamples(values, departures, squares, (times == 0).sum(axis=0))


def widening_for(headline: Floats, task: Task, blended: bool) -> float:
    headline, most = headline[np.isfinite(headline)], WIDENING if blended else UNBLENDED
    if len(headline) < 2 or not headline.std():
        return most
    above_chance = (
        headline.mean() - (next(iter(task.metrics.values())).chance or 0)
    ) / headline.std()
    return float(np.interp(above_chance, CLEAR_SIGNAL, (most, 1)))


def corrected(values: Floats, metrics: Iterable[Metric], widening: float) -> Floats:
    """Each metric's left-out values, less the luck that carries over, and spread more widely."""
    drawn, left = values.transpose(2, 1, 0).copy()
    for row, metric in enumerate(metrics):
        if (scored := np.isfinite(drawn[row] + left[row])).any():
            centre = left[row, scored].mean()
            luck = CARRY_OVER * max(metric.sign * (drawn[row, scored].mean() - centre), 0)
            left[row] = centre - metric.sign * luck + widening * (left[row] - centre)
    return left
