"""95% intervals from resampled values."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from prognos.arrays import Floats
from prognos.tasks.charts import wilson
from prognos.tasks.metrics import Metric


@dataclass(frozen=True)
class Estimate:
    """All None where no resample could be scored, as when a class has one member."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


def interval(draws: Floats, metric: Metric, patients: int) -> Estimate:
    """The mean, and an interval from the spread, bent to respect the metric's bounds.

    The spread needs far fewer resamples than the outer percentiles would.
    """
    draws = draws[np.isfinite(draws)]
    if len(draws) < 2:
        return Estimate()
    value, spread, t = float(draws.mean()), float(draws.std(ddof=1)), _quantile(patients)
    if metric.bounds == "share":
        value = min(max(value, 0), 1)
        if spread < 1e-9 and 0 < value < 1:
            return Estimate(value, value, value)
        # A perfect score varies in no resample, but it rests on only so many patients.
        size = value * (1 - value) / spread**2 if 0 < value < 1 else patients
        low, high = wilson(np.array(value), np.array(min(size, 2 * patients)), t)
        return Estimate(value, min(max(float(low), 0), value), max(min(float(high), 1), value))
    loss = value if metric.bounds == "loss" else 1 - value
    factor = float(np.exp(min(t * spread / loss, 10))) if loss > 0 else 1
    if metric.bounds == "loss":
        return Estimate(value, loss / factor, loss * factor)
    return Estimate(value, 1 - loss * factor, 1 - loss / factor)


def difference(draws: Floats, patients: int) -> Estimate:
    draws = draws[np.isfinite(draws)]
    if len(draws) < 2:
        return Estimate()
    value, reach = float(draws.mean()), _quantile(patients) * float(draws.std(ddof=1))
    return Estimate(value, value - reach, value + reach)


def _quantile(patients: int) -> float:
    return float(stdtrit(patients - 1, 0.975))
