"""How another cohort's predictors differ from those that a model was fitted to."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from prognos.arrays import Floats
from prognos.blocks.table import TableBlock
from prognos.data.columns import SHARED_BY, gaps
from prognos.model.profile import Profile, blurred, moments

NOTABLE = 0.2
"""A standardised difference that Cohen calls small."""
FALSE_DISCOVERIES = 0.05
ASPECTS = ("level", "spread", "missing")


@dataclass(frozen=True)
class Change:
    name: str
    shift: float
    """The standardised difference of means, or Cohen's h of the level that moved most."""
    aspects: list[str]
    """Those of `ASPECTS` that changed notably, and beyond chance."""
    missing_before: float
    missing_now: float


@dataclass(frozen=True)
class Drift:
    overall: float
    """The root mean square of the shifts, less what chance gives."""
    n_drifted: int
    outside: float
    """The share of patients that lie outside the training range."""
    features: list[Change]
    """Those that drifted come first, and then the largest."""


def drift(profile: Profile, block: TableBlock, patients: float) -> Drift:
    """Of the columns that are neither genotypes nor a medium's."""
    end = np.count_nonzero(profile.order < block.held)
    x, levels, profile = block.x[:, :end], block.levels[:end], profile.head(int(end))
    missing, (mean, spread) = gaps(x, levels).mean(axis=0), moments(x)
    before, now = (
        np.maximum(n * (1 - gone), 1)
        for n, gone in ((profile.rows, profile.missing), (patients, missing))
    )
    pooled = np.sqrt((spread**2 + profile.spread.astype(float) ** 2) / 2) + 1e-30
    shift = np.where(
        (1 - missing) * len(x) > SHARED_BY - 0.5, (mean - profile.mean) / pooled, 0
    ).clip(-99, 99)
    error, tests = np.sqrt(1 / before + 1 / now), np.ones(len(levels))
    for column, shares in zip(np.flatnonzero(levels), profile.shares, strict=True):
        counts = np.bincount(x[:, column].astype(int), minlength=len(shares))[1:]
        moves = _h(counts / (counts.sum() or 1), shares[1:] / (shares[1:].sum() or 1))
        shift[column], tests[column] = np.abs(moves).max() * counts.any(), len(moves)
    # A change of spread alone shows in how many lie beyond the outer quantiles.
    varied = (levels == 0) & (np.diff(profile.quantiles, axis=0) > 0).all(axis=0)
    beyond = (
        np.abs(x - profile.quantiles[[0, -1]].mean(axis=0) - (mean - profile.mean))
        > np.ptp(profile.quantiles, axis=0) / 2
    )
    widened = (
        _h(beyond.mean(axis=0) / np.maximum(1 - missing, 1e-9), 1 / len(profile.quantiles))
        * varied
        * (missing < 1)
    )
    effects = np.abs([shift, widened, _h(missing, profile.missing)])
    errors = [error, error, np.full(len(levels), np.sqrt(1 / profile.rows + 1 / patients))]
    chances = 2 * ndtr(-effects / errors) * [tests, *np.ones((2, len(levels)))]
    notable = (effects > NOTABLE * np.array([[1], [1.5], [1]])) & (
        chances <= _discovery_line(chances.ravel())
    )
    missing[:] = blurred(missing, len(x))
    changes = [
        Change(
            block.names[j],
            float(shift[j]),
            [a for a, on in zip(ASPECTS, notable[:, j], strict=True) if on],
            float(profile.missing[j]),
            float(missing[j]),
        )
        for j in np.lexsort((-np.abs(shift), ~notable.any(axis=0)))
    ]
    outside = profile.outside(x, levels).sum(axis=1) > profile.allowance
    overall = np.sqrt(max(np.mean(shift**2 - error**2), 0))
    return Drift(
        float(overall),
        int(notable.any(axis=0).sum()),
        float(blurred(np.array(outside.mean()), len(x))),
        changes,
    )


def _h(now: Floats, before: Floats | float) -> Floats:
    """Cohen's difference between shares, whose sampling variance is that of a standardised mean."""
    return np.asarray(
        2 * (np.arcsin(np.sqrt(np.clip(now, 0, 1))) - np.arcsin(np.sqrt(np.clip(before, 0, 1))))
    )


def _discovery_line(chances: Floats) -> float:
    """The largest p-value that Benjamini and Hochberg's procedure accepts."""
    ordered = np.sort(chances)
    passing = ordered <= FALSE_DISCOVERIES * np.arange(1, len(ordered) + 1) / len(ordered)
    return float(ordered[passing].max(initial=-1))
