"""What running predictions would mean on a ward: how often they alert, and what they catch."""

from dataclasses import dataclass

import numpy as np

from prognos.arrays import Floats, Ints, Mask, how_many
from prognos.data.columns import SHARED_BY

FLAGGED = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35)
"""Thresholds are round risks that about so many of the steps reach."""


@dataclass(frozen=True)
class Alerts:
    threshold: float
    rate: float
    """For each unit of a patient's time. An alert lasts until the risk falls again."""
    flagged: float
    """The share of that time."""
    caught: float
    right: float
    """The share of alerts during which an event was near."""
    warning: float | None
    """The median time from the first flag to the event, in those who were caught."""


def alerts(
    stays: Ints, times: Floats, risks: Floats, near: Mask, left: Floats, weights: Floats
) -> list[Alerts]:
    """At the steps that are `near` an event, so much time is `left` until it."""
    order = np.lexsort((times, stays))
    stays, near = stays[order], near[order]
    times, risks, left, weights = (each[order] for each in (times, risks, left, weights))
    same = np.diff(stays, prepend=-1) == 0
    if not same.any() or how_many(stays[near]) < SHARED_BY:
        return []
    exposure = weights.sum() * np.median(np.diff(times, prepend=0)[same])

    def firsts(steps: Mask) -> Ints:
        return np.flatnonzero(steps)[np.unique(stays[steps], return_index=True)[1]]

    found = []
    for threshold in sorted({float(f"{q:.2g}") for q in np.quantile(risks, 1 - np.array(FLAGGED))}):
        if not (flagged := risks >= threshold).any():
            continue
        raised, caught = flagged & ~(np.roll(flagged, 1) & same), firsts(flagged & near)
        right = np.flatnonzero(raised)[np.unique(np.cumsum(raised)[flagged & near]) - 1]
        found.append(
            Alerts(
                threshold,
                float(weights[raised].sum() / exposure),
                float(np.average(flagged, weights=weights)),
                float(weights[caught].sum() / weights[firsts(near)].sum()),
                float(weights[right].sum() / weights[raised].sum()),
                float(np.median(left[caught])) if len(caught) >= SHARED_BY else None,
            )
        )
    return found
