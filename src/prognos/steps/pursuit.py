"""Choosing columns one by one, by least squares on the residuals of the constant model.

Those residuals are the loss's gradient, so the tests are score tests, and suit every task.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.sample import Sample


@dataclass(frozen=True)
class Residuals:
    """Columns and the outcome, each less what the `given` columns and the batches explain."""

    z: Floats
    outcome: Floats
    """Shaped `(outputs, rows)`. They are uncorrelated, and each has a variance of one."""
    given: Ints

    @classmethod
    def of(cls, sample: Sample, given: Ints | None = None) -> Residuals:
        """Unless told otherwise, it is the forced columns and the covariates that are given."""
        given = np.flatnonzero(sample.given) if given is None else given
        root = np.sqrt(sample.weights)
        batches = np.zeros(len(root), int) if sample.batches is None else sample.batches
        design = (
            np.column_stack([batches[:, None] == np.unique(batches), sample.x[:, given]])
            * root[:, None]
        )
        basis = _spanning(design.astype(np.float32))
        z, outcome = sample.x * root[:, None], sample.expand_null().gradient.T / root[:, None]
        z -= basis @ (basis.T @ z)
        z[:, given] = 0
        whitened = _spanning(outcome - basis @ (basis.T @ outcome)).T * np.float32(
            np.sqrt(len(z) - basis.shape[1])
        )
        return cls(z, whitened, given)

    @cached_property
    def lengths(self) -> Floats:
        return np.asarray(np.sqrt(np.einsum("ij,ij->j", self.z, self.z) + 1e-3))

    def correlations(self, column: int) -> Floats:
        return np.asarray(self.z[:, column] @ self.z / self.lengths / self.lengths[column])

    def statistics(self) -> Floats:
        """Each column's chi-squared, with a degree of freedom for each output."""
        return np.asarray(np.square(self.outcome @ self.z / self.lengths).sum(axis=0))


def _spanning(columns: Floats) -> Floats:
    vectors, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(vectors[:, lengths > 1e-4 * lengths.max(initial=0)])


def pursue(
    z: Floats, outcome: Floats, drawn: Floats, steps: int, bonus: Floats, alone: float
) -> Ints:
    """Orthogonal matching pursuit in several sets of rows, `drawn` as 0 and 1: `(sets, steps)`.

    A column's claim is its statistic given those already chosen, times `bonus`. Adding `alone`
    times its statistic by itself tells true markers from the luckiest of thousands, as in SES.
    """
    rows = drawn.sum(axis=1)[:, None]
    basis = np.zeros((len(drawn), steps + 1, len(z)), np.float32)
    basis[:, 0] = drawn / np.sqrt(rows)
    left, room = outcome * drawn[:, None], drawn @ np.square(z)
    chosen, sets, floor = (
        np.zeros((len(drawn), steps), int),
        np.arange(len(drawn)),
        0.02 * room + 1e-3,
    )
    for step in range(steps):
        newest = basis[:, step]
        left -= (left @ newest[..., None]) * newest[:, None]
        room -= np.square(newest @ z)
        noise = (
            np.square(left).sum(axis=2, keepdims=True) / np.maximum(rows - step - 1, 1)[..., None]
            + 1e-9
        )
        sums = (left.reshape(-1, len(z)) @ z).reshape(*left.shape[:2], -1)
        claim = (np.square(sums) / noise).sum(axis=1) / np.maximum(room, floor) * (room > floor)
        if not step:
            first = claim
        # A marker's own strength counts only so far as it still adds something.
        claim = (claim + alone * np.minimum(first, 4 * claim)) * bonus
        claim[sets[:, None], chosen[:, :step]] = -1
        chosen[:, step] = claim.argmax(axis=1)
        added = z[:, chosen[:, step]].T * drawn
        added -= ((basis @ added[..., None]) * basis).sum(axis=1)
        basis[:, step + 1] = added / (np.linalg.norm(added, axis=1, keepdims=True) + 1e-9)
    return chosen


def given_the_rest(z: Floats, outcome: Floats) -> Floats:
    """Each of a few columns' chi-squared, given all the others."""
    inverse = np.linalg.inv(z.T.astype(float) @ z + 1e-3 * np.eye(z.shape[1]))
    slopes = outcome @ z @ inverse
    noise = np.square(outcome - slopes @ z.T).sum(axis=1, keepdims=True) / max(
        len(z) - z.shape[1] - 1, 1
    )
    return np.asarray((slopes**2 / (noise + 1e-9)).sum(axis=0) / inverse.diagonal())
