"""Measures of predicted risks, shaped `(causes * times, rows)`, against censored follow-up.

Each gives a family of values at once, indexed by its leading axes. Weighted means divide by the
sum of their weights, which without resampling or tilts is the size of the cohort.
"""

from dataclasses import dataclass

import numpy as np

from prognos.arrays import Array, Floats, Ints, Mask
from prognos.tasks.metrics import concordance, ratio


@dataclass(frozen=True, eq=False)
class Measures:
    origin: float
    times: Floats
    horizons: Ints
    """Positions in `times`."""

    def cases(self, y: Array, causes: int) -> Mask:
        """Who had each cause by each time."""
        own = y["cause"] == np.arange(1, causes + 1)[:, None, None]
        return np.asarray(own & (y["time"] <= self.times[:, None]))

    def by_cause(self, predicted: Floats) -> Floats:
        return predicted.reshape(-1, len(self.times), predicted.shape[-1])

    def brier(self, predicted: Floats, y: Array, weights: Floats) -> Floats:
        """`[cause, time]` (Graf and others 1999). After the last of each comes their mean."""
        risks, known = self.by_cause(predicted), np.ascontiguousarray(y["known"].T)
        squares = np.square(risks - self.cases(y, len(risks))) * known
        scores = ratio(_summed(squares, weights), _summed(known, weights))
        # By the trapezoid rule, from an error of zero at the origin.
        steps = np.diff(self.times, prepend=self.origin)
        shares = (steps + np.append(steps[1:], 0)) / 2 / steps.sum()
        integrated = np.tensordot(shares, scores, (0, 1))
        scores = np.concatenate([scores, integrated[:, None]], axis=1)
        return np.concatenate([scores, scores.mean(axis=0, keepdims=True)])

    def auc(self, predicted: Floats, y: Array, weights: Floats) -> Floats:
        """`[cause, horizon]`: cases by then against all others (Blanche and others 2013)."""
        risks = self.by_cause(predicted)
        known = [weights * y["known"][:, h] for h in self.horizons]
        return np.array(
            [
                [
                    concordance(risk[h], case[h], w)
                    for h, w in zip(self.horizons, known, strict=True)
                ]
                for risk, case in zip(risks, self.cases(y, len(risks)), strict=True)
            ]
        )

    def calibration(self, predicted: Floats, y: Array, weights: Floats) -> Floats:
        """`[0, cause, horizon]` is observed over expected, and `[1, ...]` their slope."""
        risks = self.by_cause(predicted)[:, self.horizons]
        known = y["known"].T[self.horizons]
        cases = known * self.cases(y, len(risks))[:, self.horizons]
        total, expecting = _summed(known, weights), risks * known
        observed, expected, both, square = (
            ratio(_summed(values, weights), total)
            for values in (cases, expecting, cases * risks, expecting * risks)
        )
        spread = square - expected**2
        slope = ratio(both - observed * expected, np.where(spread > 1e-5 * square, spread, 0))
        return np.array([ratio(observed, expected), slope])

    def concordance(self, predicted: Floats, y: Array, weights: Floats) -> Floats:
        """`[0, cause]` is Uno's C and `[1, cause]` Harrell's. The last pools all causes' pairs.

        Patients are ranked by their mean risk over the times. Uno's stops at the last of them.
        """
        from prognos.tasks.timed.pairs import (
            count_pairs,  # Loading a model does not wait for Numba.
        )

        order = np.lexsort((y["cause"], -y["time"]))
        entry, time, cause, tilt = (y[name][order] for name in ("entry", "time", "cause", "tilt"))
        sets = np.ascontiguousarray(weights.reshape(-1, len(y)).take(order, axis=1), float)
        stretch = np.minimum(np.searchsorted(self.times, time), tilt.shape[1] - 1)
        ones, leaving = np.ones(len(y)), np.argsort(-entry)
        uno = stretch, y["ended"][order] * (time <= self.times[-1]), y["average"][order], tilt, sets
        harrell = 0 * stretch, ones, ones, np.ones((len(y), 1), np.float32), sets
        weightings: list[tuple[Array, ...]] = [uno, harrell]
        counts = []
        for own, risk in enumerate(self.by_cause(predicted).mean(axis=1), start=1):
            rank = np.unique(risk[order], return_inverse=True)[1]
            rows = rank, entry, time, (cause > 0) * (1 + (cause != own)), leaving
            counts.append([count_pairs(*rows, *each) for each in weightings])
        concordant, comparable = np.array([*counts, np.sum(counts, axis=0)]).transpose(2, 1, 0, 3)
        found = ratio(concordant, np.where(comparable > 1e-9, comparable, 0))
        return found.reshape(*found.shape[:2], *weights.shape[:-1])


def _summed(values: Floats, weights: Floats) -> Floats:
    """Shaped as `values` and then as `weights`, each without its rows."""
    flat = values.reshape(-1, values.shape[-1]) @ weights.reshape(-1, weights.shape[-1]).T
    return flat.reshape(*values.shape[:-1], *weights.shape[:-1])
