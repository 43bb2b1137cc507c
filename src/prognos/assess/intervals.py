"""95% intervals from resampled values."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from prognos.arrays import Array, Floats, Ints
from prognos.cohort import effective_size
from prognos.tasks import Task
from prognos.tasks.charts import wilson
from prognos.tasks.metrics import Metric


@dataclass(frozen=True)
class Estimate:
    """All None where no resample could be scored, as when the scored rows hold one class."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Support:
    """How much evidence lies behind resampled values, which their spread alone cannot show."""

    patients: float
    telling: float
    """Twice the patients outside the commonest class, if that is fewer."""
    degrees: float

    @classmethod
    def of(cls, task: Task, y: Array, groups: Ints, weights: Floats) -> Support:
        strata = task.strata(y)
        rest = strata != np.bincount(strata).argmax()
        patients = effective_size(groups, weights)
        telling = min(patients, 2 * effective_size(groups[rest], weights[rest]))
        return cls(patients, max(telling, 1), max(telling - 1, 1))

    @property
    def quantile(self) -> float:
        return float(stdtrit(self.degrees, 0.975))


def interval(draws: Floats, metric: Metric, support: Support) -> Estimate:
    """The mean, and an interval from the spread, bent to respect the metric's bounds.

    The spread needs far fewer resamples than the outer percentiles would.
    """
    draws = draws[np.isfinite(draws)]
    if len(draws) < 2:
        return Estimate()
    value, spread, t = float(draws.mean()), float(draws.std(ddof=1)), support.quantile
    if metric.bounds == "share":
        value = min(max(value, 0), 1)
        if spread < 1e-9 and 0 < value < 1:
            return Estimate(value, value, value)
        # A perfect score varies in no resample, but it rests on only so many patients.
        most = support.telling if metric.by_class else support.patients
        size = value * (1 - value) / spread**2 if 0 < value < 1 else most
        low, high = wilson(np.array(value), np.array(min(size, most)), t)
        return Estimate(value, min(max(float(low), 0), value), max(min(float(high), 1), value))
    if metric.bounds == "slope":
        return difference(draws, support)
    loss = 1 - value if metric.bounds == "skill" else value
    factor = float(np.exp(min(t * spread / loss, 10))) if loss > 0 else 1
    if metric.bounds != "skill":
        return Estimate(value, loss / factor, loss * factor)
    return Estimate(value, 1 - loss * factor, 1 - loss / factor)


def difference(draws: Floats, support: Support) -> Estimate:
    known = draws[np.isfinite(draws)]
    return around(float(known.mean()), known, support) if len(known) else Estimate()


def around(value: float, draws: Floats, support: Support) -> Estimate:
    draws = draws[np.isfinite(draws)]
    if len(draws) < 2 or not np.isfinite(value):
        return Estimate()
    reach = support.quantile * float(draws.std(ddof=1))
    return Estimate(float(value), float(value) - reach, float(value) + reach)
