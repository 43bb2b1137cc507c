"""Likelihood ratio tests for tables of genotypes, which hold far in the tail and for any outcome.

Each cell's residuals are taken to be the whole cohort's, exponentially tilted. For cases and
controls that is logistic regression, and for a normal trait the analysis of variance. As with a
saddlepoint approximation, it is the residuals' own skew that keeps a few cases from misleading.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import chdtrc, gammaln, log_ndtr

from prognos.arrays import Floats

SMALLEST_CELL = 5
PLAIN_BELOW = 2.5
"""Nearer to zero, a z score is normal enough as it is."""


@dataclass(frozen=True)
class Tilting:
    residuals: Floats
    """Standardised."""
    values: Floats
    masses: Floats
    quantity: bool
    """Whether effects add up on the residuals' own scale, and their variance is unknown."""

    @classmethod
    def of(cls, residuals: Floats, quantity: bool) -> Tilting:
        z = (residuals.astype(float) - residuals.mean()) / (residuals.std() + 1e-30)
        steps = np.linspace(0, 1, 25)
        bins = np.searchsorted(np.union1d(np.quantile(z, steps), z.min() + steps * np.ptp(z)), z)
        sizes = np.bincount(bins)
        values, masses = (
            np.bincount(bins, z)[sizes > 0] / sizes[sizes > 0],
            sizes[sizes > 0] / len(z),
        )
        return cls(z, values / np.sqrt(masses @ values**2 + 1e-30), masses, quantity)

    def trends(self, z: Floats, counts: Floats) -> Floats:
        """Log p-values of these z scores, for variants with so many of each genotype."""
        deviances, far = np.square(z, dtype=float), np.flatnonzero(np.abs(z) > PLAIN_BELOW)
        for some in np.split(far, range(2000, len(far), 2000)):
            sizes = counts[some].clip(0)
            about = np.arange(3) - (sizes @ np.arange(3) / sizes.sum(axis=1))[:, None]
            spread = np.sqrt((sizes * about**2).sum(axis=1))
            # Cases come in whole numbers, for which this is a correction for continuity.
            nearer = (
                z[some]
                - np.sign(z[some])
                * (not self.quantity)
                * np.diff(self.values).max(initial=0)
                / 4
                / spread
            )
            sums = sizes * about * (nearer / spread)[:, None]
            sizes += (
                0.5 * (not self.quantity) * (sizes > 0.5)
            )  # As Firth's does, it bounds the tilt.
            deviances[some] = 2 * self._likelihood(sizes, sums, np.vander(np.arange(3.0), 2))
        return np.asarray(np.log(2) + log_ndtr(-np.sqrt(self._studentised(deviances))))

    def interactions(self, counts: Floats, sums: Floats, order: int) -> tuple[Floats, Floats]:
        """The deviance that is left by all effects of lower order, and its degrees of freedom."""
        sound = counts >= SMALLEST_CELL
        counts, sums, lower = counts * sound, sums * sound, _lower_order(order)
        degrees = sound.sum(axis=1) - np.linalg.matrix_rank(lower * sound[..., None])
        if self.quantity:
            normal = (lower.T * counts[:, None]) @ lower + 1e-6 * np.eye(lower.shape[1])
            sums = (
                sums - counts * (lower @ np.linalg.solve(normal, (sums @ lower)[..., None]))[..., 0]
            )
        apart = self._likelihood(counts.reshape(-1, 1), sums.reshape(-1, 1), np.ones((1, 1)))
        deviances = 2 * (
            apart.reshape(counts.shape).sum(axis=1) - self._likelihood(counts, sums, lower)
        )
        # Williams's correction, for small cells.
        rarity = np.minimum((4 + (self.masses @ self.values**3) ** 2) / counts.clip(1), 1) * sound
        return deviances.clip(0) / (1 + rarity.sum(axis=1) / (6 * degrees.clip(1))), degrees

    def _studentised(self, deviances: Floats) -> Floats:
        if not self.quantity:
            return deviances.clip(0)
        size = len(self.residuals)
        return -(size - 1.5) * np.log1p(-(deviances / size).clip(0, 0.99))

    def _likelihood(self, counts: Floats, sums: Floats, design: Floats) -> Floats:
        """The most that tilts in the span of `design` gain over none, by Newton's method."""

        def at(tilts: Floats) -> tuple[Floats, Floats, Floats]:
            logs = tilts[..., None] * self.values
            top = logs.max(axis=-1)
            total, first, second = np.moveaxis(np.exp(logs - top[..., None]) @ powers, -1, 0)
            gain = (tilts * sums - counts * (top + np.log(total))).sum(axis=1)
            return gain, first / total, second / total - (first / total) ** 2

        powers = self.masses[:, None] * np.vander(self.values, 3, increasing=True)
        tilts, reach = (
            np.zeros(counts.shape),
            np.full(len(counts), 4 / (np.ptp(self.values) + 1e-9)),
        )
        gain, mean, variance = at(tilts)
        for _ in range(25):
            hessian = (design.T * (counts * variance)[:, None]) @ design + 1e-4 * np.eye(
                len(design.T)
            )
            slopes = sums - counts * mean
            step = (design @ np.linalg.solve(hessian, (slopes @ design)[..., None]))[..., 0]
            if (step * slopes).sum(axis=1).max(initial=0) < 0.01:
                break
            step *= np.minimum(1, reach / (np.abs(step * (counts > 0)).max(axis=1) + 1e-12))[
                :, None
            ]
            tried = at(tilts + step)
            better = tried[0] >= gain
            reach = np.where(better, reach, reach / 3)
            for kept, new in zip(
                (gain, mean, variance, tilts), (*tried, tilts + step), strict=True
            ):
                kept[better] = new[better]
        return gain


def log_tail(deviances: Floats, degrees: Floats) -> Floats:
    """Of chi-squared, by its leading term where the probability itself would underflow."""
    half, x = degrees.clip(1) / 2, np.maximum(deviances, 1e-9) / 2
    far = (half - 1) * np.log(x) - x - gammaln(half)
    return np.where(x > 600, far, np.log(chdtrc(2 * half, 2 * np.minimum(x, 600)))) * (degrees > 0)


def _lower_order(order: int) -> Floats:
    """Cells by the margins of all the variants but one."""
    cells = np.indices((3,) * order).reshape(order, -1)
    margins = (
        np.ravel_multi_index(tuple(cells[list(rest)]), (3,) * (order - 1))
        for rest in combinations(range(order), order - 1)
    )
    return np.hstack([np.eye(3 ** (order - 1))[margin] for margin in margins])
