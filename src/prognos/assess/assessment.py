"""What any assessor gives: estimates for the model and its baselines, from the same resamples."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, Ints
from prognos.assess.intervals import Estimate, Support, difference, interval
from prognos.clock import Deadline
from prognos.executor import Executor
from prognos.search.pipeline import generator
from prognos.tasks import Task

MODEL = "model"
AT_ONCE = 10
"""How many resamples make a unit of work."""
FEWEST_RESAMPLES = 20
Baselines = dict[str, list[int]]
"""The trials of each: none for the constant model, one at its best point, or several blended."""


@dataclass(frozen=True)
class Assessment:
    model: dict[str, Estimate]
    baselines: dict[str, dict[str, Estimate]]
    gains: dict[str, dict[str, Estimate]]
    """How much better the model is than each baseline; more is better for every metric."""
    departures: Floats
    """Each row's scores less the constant model's, from choices that did not see the row."""
    resamples: int
    wobble: Floats | float = 0.0
    """The variance of each row's scores from one such choice to another."""

    @classmethod
    def of(
        cls, task: Task, draws: dict[str, Floats], support: Support, departures: Floats
    ) -> Assessment:
        """`draws` has the values, shaped `(metrics, resamples)`, of `MODEL` and each baseline."""
        estimates, gains = {}, {}
        for name, values in draws.items():
            each = list(zip(task.metrics.items(), values, draws[MODEL], strict=True))
            estimates[name] = {
                key: interval(own, metric, support) for (key, metric), own, _ in each
            }
            gains[name] = {
                key: difference(metric.sign * (model - own), support)
                for (key, metric), own, model in each
                if metric.sign
            }
        del gains[MODEL]
        return cls(estimates.pop(MODEL), estimates, gains, departures, draws[MODEL].shape[1])


def resampled[Part](
    work: Callable[[Generator], Part],
    resamples: int,
    seed: int,
    executor: Executor,
    deadline: Deadline,
) -> list[Part]:
    """What `work` gives for each `AT_ONCE` resamples, until the deadline if there are enough."""

    def part(index: int) -> Part | None:
        if deadline.passed and index * AT_ONCE >= FEWEST_RESAMPLES:
            return None
        return work(generator(seed, "bootstrap", index))

    return [each for each in executor.map(part, range(resamples // AT_ONCE)) if each is not None]


def times_drawn(groups: Ints, resamples: int, rng: Generator) -> Ints:
    """How often each row is in each resample of whole groups."""
    distinct, which = np.unique(groups, return_inverse=True)
    draws = rng.integers(len(distinct), size=(resamples, len(distinct)))
    return np.array([np.bincount(draw, minlength=len(distinct))[which] for draw in draws])
