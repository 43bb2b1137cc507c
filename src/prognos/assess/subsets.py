"""Performance within parts of the cohort, such as sites or subgroups."""

from dataclasses import astuple, dataclass, replace

import numpy as np

from prognos.arrays import Floats, Ints, how_many
from prognos.assess import privacy
from prognos.assess.assessment import times_drawn
from prognos.assess.evidence import Evidence
from prognos.assess.intervals import Estimate, Support, interval
from prognos.data.columns import SHARED_BY
from prognos.search.pipeline import generator
from prognos.tasks.metrics import mean, mean_where_defined

FEWEST_PATIENTS = 10
RESAMPLES, AT_ONCE = 100, 20
MOST_NAMED = 60
OTHERS = "all others"


@dataclass(frozen=True)
class Subset:
    name: str
    n_rows: int | str
    counts: dict[str, int | str]
    """By outcome. A small count is `<5`, and one that would give it away is a dagger."""
    estimate: dict[str, Estimate]
    observed: float | None
    predicted: float | None
    """The means of the first output."""


def pooled(codes: Ints, names: list[str], groups: Ints) -> dict[str, Ints]:
    """Each part's rows. Those with few patients are pooled, and then are not named."""
    patients = np.array([how_many(groups[codes == c]) for c in range(len(names))])
    largest = [
        c
        for c in np.argsort(-patients, kind="stable")[:MOST_NAMED]
        if patients[c] >= FEWEST_PATIENTS
    ]
    if 0 < np.count_nonzero(~np.isin(codes, largest)) < SHARED_BY:
        largest = largest[:-1]
    parts: dict[str, Ints] = {names[c]: np.flatnonzero(codes == c) for c in sorted(largest)}
    if len(rest := np.flatnonzero(~np.isin(codes, largest))):
        parts[OTHERS + "*" * (OTHERS in parts)] = rest
    return parts


def subsets(evidence: Evidence, codes: Ints, names: list[str]) -> list[Subset]:
    parts = pooled(codes, names, evidence.groups)
    arms = evidence.task.arms(evidence.y)
    members, labels = privacy.columns_of(*arms)
    counts = privacy.shown(
        *privacy.tallied(
            [[evidence.groups[rows[own[rows]]] for own in members] for rows in parts.values()]
        )
    )
    found = []
    for (name, rows), own in zip(parts.items(), counts, strict=True):
        sizes = np.sort(np.bincount(arms[0][rows], minlength=2))
        # With a handful of cases, an estimate would all but count them.
        telling = len(arms[1]) == 1 or sizes[-2] >= SHARED_BY or not sizes[-2]
        telling = telling and how_many(evidence.groups[rows]) >= FEWEST_PATIENTS
        estimates = (
            within(evidence, rows) if telling else dict.fromkeys(evidence.task.metrics, Estimate())
        )
        if not all(isinstance(n, int) for n in own):  # All their digits would give the count away.
            estimates = {
                key: Estimate(*(v and float(f"{v:.2g}") for v in astuple(e)))
                for key, e in estimates.items()
            }
        means = (
            _means(evidence, rows)
            if telling and all(isinstance(n, int) for n in own)
            else (None, None)
        )
        found.append(
            Subset(name, own[0], dict(zip(labels[1:], own[1:], strict=True)), estimates, *means)
        )
    return found


def within(evidence: Evidence, rows: Ints) -> dict[str, Estimate]:
    """Each metric of the held-out predictions for these rows, with a plain bootstrap interval."""
    part, weights = (
        replace(evidence.candidates, paths=[]).take(rows),
        evidence.cohort.weights[evidence.rows[rows]],
    )
    part = replace(part, y=part.task.apart(part.y, weights))
    rng, scores, metrics = (
        generator(evidence.seed, "subset"),
        evidence.departures[:, rows],
        part.task.metrics,
    )
    draws = np.hstack(
        [
            part.measure(scores, times_drawn(part.groups, AT_ONCE, rng) * weights, list(metrics))
            for _ in range(RESAMPLES // AT_ONCE)
        ]
    )
    observed = part.measure(scores, weights, list(metrics))
    draws += (observed - mean_where_defined(list(draws.T)))[:, None]
    support = Support.of(part.task, part.y, part.groups, weights)
    each = zip(metrics.items(), draws, strict=True)
    return {name: interval(values, metric, support) for (name, metric), values in each}


def _means(evidence: Evidence, rows: Ints) -> tuple[float | None, float | None]:
    task, weights = evidence.task, evidence.weights[rows]
    y = task.apart(evidence.y[rows], weights)
    question = task.questions(evidence.predicted[:, rows], y, weights)[task.leading[0]]
    predicted: Floats = mean(question.predicted, weights)
    return (question.rate, float(predicted)) if question.weights.any() else (None, None)
