"""The estimate of performance, corrected for having chosen the best of many candidates.

This is bootstrap bias correction (Tsamardinos, Greasidou and Borboudakis 2018): draw groups with
replacement, make the whole choice again on those drawn, and score it on the rest.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, Ints
from prognos.assess.intervals import Estimate, difference, interval
from prognos.clock import Deadline
from prognos.search.executor import Executor
from prognos.search.pipeline import generator
from prognos.search.stacking import Blend, Candidates

AT_ONCE = 10
FEWEST_RESAMPLES = 20
CARRY_OVER = 0.5
"""The rows left out were training rows for the scores of those drawn, so some luck carries over.

Where candidates differ only in the noise that they fit, a cross-validated score is a sum over
pairs of rows. Left-out rows then share a third of the gain from choosing, which is half of the
gap between drawn and left-out rows. docs/methods.md has the derivation.
"""
WIDENING = 1.2
"""Those same pairs make a cross-validated score vary more than resampling its rows can show.

This factor on the spread restores 95% coverage in the worst case, which is having no signal.
"""


@dataclass(frozen=True)
class Assessment:
    model: dict[str, Estimate]
    baselines: dict[str, dict[str, Estimate]]
    gains: dict[str, dict[str, Estimate]]
    """How much better the model is than each baseline; more is better for every metric."""
    departures: Floats
    """Each row's scores less the constant model's, from the choices that did not see the row."""
    resamples: int


@dataclass(frozen=True)
class Resamples:
    values: dict[str, Floats]
    """For each model, `(resamples, metrics, 2)`: on the rows drawn, and on those left out."""
    departures: Floats
    times_out: Floats


def assess(
    candidates: Candidates,
    weights: Floats,
    blend: Blend,
    baselines: dict[str, int | None],
    resamples: int,
    seed: int,
    executor: Executor,
    deadline: Deadline,
) -> Assessment:
    """`baselines` gives the trial of each, or None for the constant model."""
    work = partial(_resample, candidates, weights, blend, baselines, seed, deadline)
    parts = [part for part in executor.map(work, range(resamples // AT_ONCE)) if part]
    metrics, patients = candidates.task.metrics, len(np.unique(candidates.groups))
    draws = {
        name: _corrected(np.concatenate([part.values[name] for part in parts]), candidates)
        for name in parts[0].values
    }
    estimates = {
        name: {key: interval(values[key], metric, patients) for key, metric in metrics.items()}
        for name, values in draws.items()
    }
    gains = {
        name: {
            key: difference(metric.sign * (draws["model"][key] - draws[name][key]), patients)
            for key, metric in metrics.items()
        }
        for name in baselines
    }
    times_out = np.sum([part.times_out for part in parts], axis=0)
    departures = np.sum([part.departures for part in parts], axis=0) / np.maximum(times_out, 1)
    return Assessment(estimates.pop("model"), estimates, gains, departures, len(parts) * AT_ONCE)


def times_drawn(groups: Ints, resamples: int, rng: Generator) -> Ints:
    """How often each row is in each resample of whole groups."""
    distinct, which = np.unique(groups, return_inverse=True)
    draws = rng.integers(len(distinct), size=(resamples, len(distinct)))
    return np.array([np.bincount(draw, minlength=len(distinct))[which] for draw in draws])


def _resample(
    candidates: Candidates,
    weights: Floats,
    blend: Blend,
    baselines: dict[str, int | None],
    seed: int,
    deadline: Deadline,
    index: int,
) -> Resamples | None:
    if deadline.passed and index * AT_ONCE >= FEWEST_RESAMPLES:
        return None
    times = times_drawn(candidates.groups, AT_ONCE, generator(seed, "bootstrap", index))
    sides = np.stack([times, times == 0], axis=1) * weights
    metrics = list(candidates.task.metrics)

    departures, scored = np.zeros_like(candidates.null), []
    for choice, both in zip(candidates.choose(sides[:, 0], blend), sides, strict=True):
        departure = candidates.departure(choice)
        scored.append(candidates.measure(departure, both, metrics))
        departures += departure * (both[1] > 0)
    values = {"model": np.array(scored)}
    for name, trial in baselines.items():
        path = np.zeros_like(departures)[None] if trial is None else candidates.paths[trial]
        points = (
            np.zeros(AT_ONCE, int)
            if trial is None
            else candidates.costs(trial, sides[:, 0]).argmin(axis=0)
        )
        values[name] = np.empty_like(values["model"])
        for point in np.unique(points):
            measured = candidates.measure(path[point], sides[points == point], metrics)
            values[name][points == point] = measured.swapaxes(0, 1)
    return Resamples(values, departures, (times == 0).sum(axis=0))


def _corrected(values: Floats, candidates: Candidates) -> dict[str, Floats]:
    """Each metric's left-out values, less the luck that carries over, and spread more widely."""
    corrected = {}
    for (name, metric), (drawn, left) in zip(
        candidates.task.metrics.items(), values.transpose(1, 2, 0), strict=True
    ):
        scored = np.isfinite(drawn + left)
        if scored.any():
            centre = left[scored].mean()
            luck = CARRY_OVER * max(metric.sign * (drawn[scored].mean() - centre), 0)
            left = centre - metric.sign * luck + WIDENING * (left - centre)
        corrected[name] = left
    return corrected
