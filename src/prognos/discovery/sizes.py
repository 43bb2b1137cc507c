"""Accuracy against the size of a signature, and the smallest that will do.

The method for each size, and the size itself, are chosen again in each resample and scored on the
patients left out, as the model's own estimate is.
"""

from dataclasses import dataclass

import numpy as np

from prognos.arrays import Floats
from prognos.assess.assessment import times_drawn
from prognos.assess.bootstrap import corrected, widening_for
from prognos.assess.evidence import Evidence
from prognos.assess.intervals import Estimate, Support, difference, interval
from prognos.engine import Result
from prognos.learners.nested import Nested
from prognos.search.pipeline import Pipeline, generator
from prognos.search.portfolio import SIGNATURE

TOLERANCE = 0.02
SURE = 1.0
"""By how many standard errors a signature should be within the tolerance."""
RESAMPLES = 100


@dataclass(frozen=True)
class Curve:
    pipelines: list[Pipeline]
    sizes: tuple[int, ...]
    values: Floats
    """The headline metric of each pipeline at each size, uncorrected."""
    best: list[int]
    """For each size, its pipeline."""
    estimates: list[Estimate]
    chosen: int
    estimate: Estimate
    shortfall: Estimate
    """Of the chosen signature, beside the whole model."""

    def optimism(self, size: int) -> float:
        """What picking the best of several of this size adds."""
        return max(
            float(self.values[self.best[size], size] - (self.estimates[size].value or np.inf)), 0
        )

    @property
    def adequate(self) -> bool | None:
        """Whether it is within the tolerance, or None if the sample is too small to tell."""
        low, high = self.shortfall.low, self.shortfall.high
        return None if low is None or high is None or low <= TOLERANCE < high else high <= TOLERANCE


def size_curve(result: Result, evidence: Evidence) -> Curve | None:
    trials = {
        t: each.pipeline
        for t, each in enumerate(result.ledger.done[1:])
        if each.pipeline.name.startswith(SIGNATURE)
    }
    if not trials:
        return None
    among, weights = evidence.candidates, evidence.cohort.weights[evidence.rows]
    key, metric = next(iter(among.task.metrics.items()))
    times = times_drawn(among.groups, RESAMPLES, generator(evidence.seed, "sizes"))
    # First all the rows, then the two sides of each resample.
    sides = (
        np.concatenate([np.ones((1, 2, len(weights))), np.stack([times, times == 0], axis=1)])
        * weights
    )
    values = np.array(
        [[among.measure(point, sides, [key])[0] for point in among.paths[t]] for t in trials]
    )
    whole = among.measure(evidence.departures, sides, [key])[0]
    if np.isnan(whole[0, 0]):
        return None
    best = np.array([among.costs(t, sides[:, 0]) for t in trials]).argmin(axis=0)
    by_size = np.take_along_axis(values, best[None, ..., None], axis=0)[0]
    drawn = np.nan_to_num(by_size[..., 0])
    gaps = np.fmax(whole[:, 0], drawn[drawn[:, 0].argmax()]) - drawn
    chosen = _smallest(
        np.fmax(whole[:, 0], drawn.max(axis=0)) - drawn, gaps[:, 1:].std(axis=1, keepdims=True)
    )
    own = by_size[chosen, np.arange(len(sides))]
    support, widening = (
        Support.of(among.task, among.y, among.groups, weights),
        widening_for(own[1:, 1], among.task, blended=False),
    )

    def draws(each: Floats) -> Floats:
        return np.asarray(corrected(each[1:, None], [metric], widening)[0])

    shortfall = difference(whole[1:, 1] - own[1:, 1], support)
    sizes = next(p.learner.sizes for p in trials.values() if isinstance(p.learner, Nested))
    estimates = [interval(draws(each), metric, support) for each in by_size]
    return Curve(
        list(trials.values()),
        sizes,
        values[:, :, 0, 0],
        best[:, 0].tolist(),
        estimates,
        int(chosen[0]),
        interval(draws(own), metric, support),
        shortfall,
    )


def _smallest(gaps: Floats, errors: Floats) -> np.ndarray:
    """The first size that is surely near enough; or else that seems so; or else the nearest."""
    near = gaps <= np.maximum(gaps.min(axis=0), TOLERANCE)
    sure = gaps + SURE * errors <= TOLERANCE
    return np.asarray(np.where(sure.any(axis=0), sure.argmax(axis=0), near.argmax(axis=0)))
