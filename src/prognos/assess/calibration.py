"""Whether predictions can be taken at face value: a slope, an intercept and a smooth curve."""

from dataclasses import dataclass

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.assess.intervals import Estimate
from prognos.tasks.charts import Series, binned, bins, wilson
from prognos.tasks.links import logit, sigmoid
from prognos.tasks.questions import Question

CASES_A_BIN = 15


@dataclass(frozen=True)
class Fit:
    """A weighted logistic regression, or a linear one. Its covariance is robust, by patient."""

    coefficients: Floats
    covariance: Floats

    @classmethod
    def of(
        cls, x: Floats, question: Question, groups: Ints, risky: bool, offset: Floats | float = 0.0
    ) -> Fit:
        y, weights = question.observed, question.weights / question.weights.mean()
        coefficients, ridge = np.zeros(x.shape[1]), 1e-3 * risky * np.eye(x.shape[1])
        for _ in range(50 if risky else 2):
            fitted = sigmoid(x @ coefficients + offset) if risky else x @ coefficients + offset
            bread = np.linalg.pinv(
                (x.T * (weights * (fitted * (1 - fitted) if risky else 1))) @ x + ridge
            )
            step = bread @ (x.T @ (weights * (y - fitted)) - ridge @ coefficients)
            reach = np.sqrt(np.mean((x @ step) ** 2))
            coefficients += step / max(1, risky * reach / 2)
            if reach < 1e-7:
                break
        pulls = np.array([np.bincount(groups, column * weights * (y - fitted)) for column in x.T])
        return cls(coefficients, bread @ pulls @ pulls.T @ bread)

    def at(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """The linear predictor, and its 95% bounds."""
        reach = 1.96 * np.sqrt(np.maximum(((x @ self.covariance) * x).sum(axis=1), 0))
        return x @ self.coefficients, x @ self.coefficients - reach, x @ self.coefficients + reach

    def estimate(self, term: int) -> Estimate:
        return Estimate(*(float(each[term]) for each in self.at(np.eye(len(self.coefficients)))))


def slope_and_intercept(question: Question, groups: Ints, risky: bool) -> tuple[Estimate, Estimate]:
    """For risks, on the log odds (Cox 1958). The intercept is that with the slope held at one."""
    if not question.answerable:
        return Estimate(), Estimate()
    linear, ones = (
        logit(question.predicted) if risky else question.predicted,
        np.ones((len(groups), 1)),
    )
    intercept = Fit.of(ones, question, groups, risky, linear).estimate(0)
    if linear.std() <= 1e-6 * (1 if risky else question.observed.std()):
        return Estimate(), intercept
    fit = Fit.of(
        np.column_stack([ones, (linear - linear.mean()) / linear.std()]), question, groups, risky
    )
    slope = fit.at(np.array([[0, 1 / linear.std()]]))
    return Estimate(*(float(each[0]) for each in slope)), intercept


def smooth(question: Question, groups: Ints, risky: bool, label: str, colour: int) -> list[Series]:
    """A restricted cubic spline with its band, over the middle 98% of predictions."""
    linear = logit(question.predicted) if risky else question.predicted
    if np.ptp(np.quantile(linear, [0.01, 0.99])) <= 1e-6 * (
        1 if risky else question.observed.std()
    ):
        return []
    telling = (
        min(question.observed.sum(), (1 - question.observed).sum()) if risky else len(groups) / 2
    )
    shares = (0.05, 0.35, 0.65, 0.95) if telling >= 100 else (0.1, 0.5, 0.9)
    z = (linear - linear.mean()) / linear.std()
    knots, (first, last) = np.unique(np.quantile(z, shares)), np.quantile(z, [0.01, 0.99])
    grid = np.linspace(first, last, 40)
    knots = knots[: len(knots) * (telling >= 20)]
    curves = Fit.of(_spline(z, knots), question, groups, risky).at(_spline(grid, knots))
    lines = [grid * linear.std() + linear.mean(), *curves]
    x, y, low, high = map(sigmoid, lines) if risky else lines
    return [Series(label, x, y, low, high, colour=colour)]


def _spline(x: Floats, knots: Floats) -> Floats:
    """The basis that is straight beyond the outer knots (Harrell 2015)."""
    cubes, columns = np.maximum(x[:, None] - knots, 0) ** 3, [np.ones(len(x)), x]
    for j in range(len(knots) - 2):
        share = (knots[-1] - knots[j]) / (knots[-1] - knots[-2])
        columns.append(
            (cubes[:, j] - share * cubes[:, -2] + (share - 1) * cubes[:, -1]) / np.ptp(knots) ** 2
        )
    return np.column_stack(columns)


def grouped(
    question: Question, risky: bool, by: Floats | None = None, residual: bool = False
) -> Series:
    """Mean outcomes or residuals with 95% intervals, in bins of the prediction or of `by`."""
    by = question.predicted if by is None else by
    known = np.flatnonzero((question.weights > 0) & ~np.isnan(by))
    q, by = question.take(known), by[known]
    cases = min(q.observed.sum(), (1 - q.observed).sum()) if risky else len(by)
    groups = bins(by, most=int(np.clip(cases // CASES_A_BIN, 3, 10)))
    values = q.observed - residual * q.predicted
    centre, means, squares = (binned(each, q.weights, groups) for each in (by, values, values**2))
    size = np.array([q.weights[rows].sum() ** 2 / (q.weights[rows] ** 2).sum() for rows in groups])
    reach = 1.96 * np.sqrt(np.maximum(squares - means**2, 0) / size)
    low, high = (
        wilson(means.clip(0, 1), size) if risky and not residual else (means - reach, means + reach)
    )
    return Series("", centre, means, low, high, style="points")
