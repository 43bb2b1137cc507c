"""What a model remembers of its training cohort: summaries of columns, rounded, and no row."""

from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Any

import numpy as np

from prognos.arrays import Array, Floats, Ints, Mask
from prognos.data.columns import FIRST_LEVEL, MISSING, OTHER, SHARED_BY, gaps

NARROW = 100
"""With more columns, every patient is extreme in some, and less is stored of each."""
MOST_ROWS = 20_000
MOST_NAMED = 10
SUMMARIES = ("low", "high", "mean", "spread", "missing", "quantiles")
Estimate = tuple[float | None, float | None, float | None]


@dataclass(frozen=True)
class Origin:
    """How a model came about, for validating and updating it."""

    roles: dict[str, str] = field(default_factory=dict)
    """The options that named the outcome's columns."""
    pipelines: tuple[str, ...] = ()
    """Those that had weight, heaviest first."""
    estimate: dict[str, Estimate] = field(default_factory=dict)
    means: dict[str, float] = field(default_factory=dict)
    """Of the held-out predictions."""
    printed_as: str | None = None
    design: dict[str, str] = field(default_factory=dict)
    """The columns that named groups and batches."""
    signature: bool = False
    winner: str = ""
    """The best single pipeline, described in JSON."""


@dataclass(frozen=True)
class Profile:
    """Each array has a place for each of the schema's columns."""

    rows: int
    order: Ints
    """The columns as the user's file had them."""
    low: Floats
    high: Floats
    mean: Floats
    spread: Floats
    missing: Floats
    quantiles: Floats
    """At even steps of probability. For a category, all are its commonest code."""
    shares: tuple[Floats, ...]
    """Of each category's codes."""
    correlation: Floats
    """Of the numbers' normal scores, if there were rows enough. Otherwise it is empty."""
    allowance: int
    """In how many columns an ordinary patient may lie outside the range."""

    @classmethod
    def of(cls, x: Floats, levels: Ints, order: Ints) -> Profile:
        some, narrow = x[:: 1 + len(x) // MOST_ROWS], x.shape[1] <= NARROW
        ordered, known = np.sort(some.T), (~np.isnan(some)).sum(axis=0)
        places = np.outer(known - 1, _probabilities(9 if narrow else 3)).round().astype(int)
        quantiles = np.nan_to_num(np.take_along_axis(ordered, places.clip(0), 1).T.astype(float))
        mean, spread = moments(some)
        # So few values would each be a quantile. A normal distribution's stand in for them.
        few = known < 4 * SHARED_BY
        quantiles[:, few] = (mean + normal_marks(len(quantiles))[:, None] * spread)[:, few]
        size = np.ptp(quantiles, axis=0)
        step = 10 ** np.floor(
            np.log10(np.where(size > 0, size, np.where(spread > 0, spread, 1))) - 1
        )
        quantiles = np.round(quantiles / step) * step
        shares: list[Floats] = []
        for column in np.flatnonzero(levels):
            shares.append(np.bincount(x[:, column].astype(int), minlength=levels[column]) / len(x))
            named = shares[-1][FIRST_LEVEL:]
            quantiles[:, column] = FIRST_LEVEL + named.argmax() if len(named) else OTHER
        least, most = np.fmin.reduce(x), np.fmax.reduce(x)
        # The further out an extreme lies, the more it is one patient's, and the rounder it is kept.
        centre = quantiles[len(quantiles) // 2]
        below, above = (
            np.maximum(5 * step, 10 ** np.floor(np.log10(np.abs(end - centre) / 2 + step)))
            for end in (least, most)
        )
        low = np.where(
            known < SHARED_BY, np.nan, np.minimum(np.floor(least / below + 1e-5) * below, least)
        )
        high = np.where(
            known < SHARED_BY, np.nan, np.maximum(np.ceil(most / above - 1e-5) * above, most)
        )
        allowance = 0
        if not narrow:  # How often each training row lay outside the range of the others.
            last = np.take_along_axis(ordered, (known - 2).clip(0)[:, None], 1)[:, 0]
            alone = (some < ordered[:, min(1, len(some) - 1)]) | (some > last)
            allowance = int(np.quantile(alone.sum(axis=1), 0.98, method="higher"))
        correlation = np.zeros((0, 0))
        if narrow and len(x) >= 5 * x.shape[1] + 20:
            z = np.nan_to_num(normal_scores(some, quantiles)) * (levels == 0)
            z = (z - z.mean(axis=0)) / np.maximum(z.std(axis=0), 1e-9)
            correlation = (0.97 * z.T @ z / len(z)).round(3)
            np.fill_diagonal(correlation, 1)
        shares = [blurred(each, len(x)) for each in shares]
        missing = blurred(gaps(some, levels).mean(axis=0), len(some))
        # The mean of a 0/1 column counts its patients, unless it is rounded too.
        marks = ((some == 0) | (some == 1) | np.isnan(some)).all(axis=0) & (known >= SHARED_BY)
        mean = np.where(marks, blurred(mean, len(some)), mean)
        spread = np.where(marks, np.sqrt(np.abs(mean * (1 - mean))), spread)
        summaries = low, high, mean, spread, missing, quantiles
        single = [each.astype(np.float32) for each in summaries]
        return cls(len(x), order, *single, tuple(shares), correlation, allowance)  # type: ignore[call-arg, arg-type]

    def with_variants(self, means: Floats, missing: Floats, order: Ints) -> Profile:
        """These follow its own columns, and are taken to be in Hardy-Weinberg equilibrium."""
        means = means.round(2)
        spread, marks = np.sqrt(means * (1 - means / 2)), normal_marks(len(self.quantiles))
        quantiles = np.rint(means + marks[:, None] * spread).clip(0, 2)
        return self._with(
            order, 0 * means, 0 * means + 2, means, spread, missing.round(2), quantiles
        )

    def with_media(self, columns: int) -> Profile:
        """Nothing is kept of these further columns. The typical patient lacks them."""
        gaps = np.full(columns, np.nan)
        return self._with(self.order, *[gaps] * 5, np.tile(gaps, (len(self.quantiles), 1)))

    def _with(self, order: Ints, *more: Floats) -> Profile:
        summaries: dict[str, Any] = {
            name: np.hstack([getattr(self, name), values], dtype=np.float32)
            for name, values in zip(SUMMARIES, more, strict=True)
        }
        return replace(self, order=order, correlation=np.zeros((0, 0)), **summaries)

    def head(self, columns: int) -> Profile:
        """Of the first columns, which must include every category."""
        summaries: dict[str, Any] = {n: getattr(self, n)[..., :columns] for n in SUMMARIES}
        return replace(self, order=self.order[self.order < columns], **summaries)

    @property
    def typical(self) -> Floats:
        """A patient with each number at its median, and each category at its commonest."""
        return self.quantiles[len(self.quantiles) // 2]

    def outside(self, x: Floats, levels: Ints) -> Mask:
        """The cells that hold a number beyond the range, or a category that training lacked."""
        found = (x < self.low) | (x > self.high)
        for column, shares in zip(np.flatnonzero(levels), self.shares, strict=True):
            codes = x[:, column].astype(int)
            found[:, column] = (shares[codes] == 0) & (codes != MISSING)
        return found

    def flags(self, x: Floats, levels: Ints, names: tuple[str, ...]) -> dict[str, Array]:
        outside = self.outside(x, levels)
        in_range, named = outside.sum(axis=1) <= self.allowance, np.full(len(x), "", object)
        for row in np.flatnonzero(~in_range):
            columns = self.order[outside[row, self.order]]
            named[row] = "|".join(names[column] for column in columns[:MOST_NAMED])
        return {"in_range": in_range, "outside": named}


def once_each(x: Floats, groups: Ints) -> Floats:
    """Where few patients have a column's number, one row of each: more would hide no one."""
    if groups.max() + 1 == len(groups):
        return x
    x = x.copy()
    for column in (each for each in x.T if np.isnan(each).any()):
        known = np.flatnonzero(~np.isnan(column))
        first = np.unique(groups[known], return_index=True)[1]
        if len(first) < 4 * SHARED_BY:
            column[np.delete(known, first)] = np.nan
    return x


def blurred(shares: Floats, rows: int) -> Floats:
    """Shares of so many rows, to the nearest five rows. What is rare or nearly all stays so."""
    step = SHARED_BY / max(rows, 2 * SHARED_BY)
    coarse = np.clip(np.round(shares / step) * step, step / 2, 1 - step / 2)
    return np.where((shares > 0) & (shares < 1), coarse, shares)


def moments(x: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation where it is known, and 0 if it hardly ever is."""
    known = ~np.isnan(x)
    known &= known.sum(axis=0) >= SHARED_BY
    count = np.maximum(known.sum(axis=0), 1)
    mean = np.add.reduce(x, dtype=float, where=known) / count
    return mean, np.sqrt(np.add.reduce((x - mean) ** 2, where=known) / np.maximum(count - 1, 1))


def normal_scores(x: Floats, quantiles: Floats) -> Floats:
    """Where each cell lies among its column's quantiles, as a standard normal value."""
    marks, z = normal_marks(len(quantiles)), np.empty(x.shape)
    for column, own in enumerate(quantiles.T):
        values, which = np.unique(own, return_inverse=True)
        z[:, column] = np.interp(
            x[:, column], values, np.bincount(which, marks) / np.bincount(which)
        )
    return np.where(np.isnan(x), np.nan, z)


def normal_marks(count: int) -> Floats:
    return np.array([NormalDist().inv_cdf(p) for p in _probabilities(count)])


def _probabilities(count: int) -> Floats:
    return (np.arange(count) + 0.5) / count
