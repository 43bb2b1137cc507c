"""Performance within part of the cohort, such as one site."""

from dataclasses import replace

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.assess.assessment import times_drawn
from prognos.assess.intervals import Estimate, Support, interval
from prognos.search.pipeline import generator
from prognos.search.stacking import Candidates

FEWEST_PATIENTS = 10
RESAMPLES, AT_ONCE = 200, 20


def within(
    candidates: Candidates, departures: Floats, weights: Floats, rows: Ints, seed: int
) -> dict[str, Estimate]:
    """Each metric of the held-out predictions for these rows, with a plain bootstrap interval."""
    part = replace(candidates, paths=[]).take(rows)
    metrics, patients = part.task.metrics, len(np.unique(part.groups))
    if patients < FEWEST_PATIENTS:
        return dict.fromkeys(metrics, Estimate())
    rng, scores = generator(seed, "subset"), departures[:, rows]
    draws = np.hstack(
        [
            part.measure(
                scores, times_drawn(part.groups, AT_ONCE, rng) * weights[rows], list(metrics)
            )
            for _ in range(RESAMPLES // AT_ONCE)
        ]
    )
    support = Support.of(part, weights[rows])
    each = zip(metrics.items(), draws, strict=True)
    return {name: interval(values, metric, support) for (name, metric), values in each}
