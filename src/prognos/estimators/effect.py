"""An estimator of treatment effects, with the methods and arguments that EconML's have."""

from statistics import NormalDist
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted, column_or_1d

from prognos.arrays import Array, Floats, Ints, how_many
from prognos.data.table import Table
from prognos.estimators.base import Auto, is_named
from prognos.estimators.tabular import AutoRegressor, outcome
from prognos.model.uncertainty import EffectBounds
from prognos.study import Effort


class AutoEffect(Auto):
    """Each patient's effect of a treatment `T` on an outcome `Y`, given baseline columns `X`.

    The control is the first of `categories`, or else the lowest value of `T`. Columns in `W` are
    adjusted for, but effects are averaged over them. `run_.summary` has the average effect.

    >>> rng = np.random.default_rng(0)
    >>> X, T = rng.normal(size=(400, 2)), rng.integers(2, size=400)
    >>> Y = X[:, 1] + 3 * T * X[:, 0] + rng.normal(size=400)
    >>> AutoEffect(effort="quick").fit(Y, T, X=X).effect([[1, 0], [-1, 0]]).round()
    array([ 3., -3.])
    """

    def __init__(
        self,
        *,
        categories: Any = "auto",
        randomised: bool = False,
        effort: Effort = "standard",
        budget: float | None = None,
        metric: str | None = None,
        keep: Any = (),
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            effort=effort,
            budget=budget,
            metric=metric,
            keep=keep,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.categories = categories
        self.randomised = randomised

    def fit(
        self,
        Y: Any,
        T: Any,
        *,
        X: Any = None,
        W: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
    ) -> Self:
        if X is None and W is None:
            raise ValueError("Give the baseline columns, as X, as W, or as both.")
        y, given = outcome(Y).astype(float), column_or_1d(T)
        auto = isinstance(self.categories, str)
        self.categories_ = np.unique(given) if auto else np.asarray(self.categories)
        arms = self._arms(given)
        if how_many(arms) < len(self.categories_):
            raise ValueError("One of the categories is not in T.")
        table = self._both(X, W)
        self._fit_table(
            table,
            is_named(W if X is None else X),
            {"target": y, "treatment": arms, "weight": sample_weight, "group": groups},
            task="binary" if set(np.unique(y)) == {0, 1} else "regression",
            features="*",
            randomised=self.randomised,
        )
        means = [each["ate"] for each in self.run_.summary["averages"]]
        centres, highs = (np.array([each[key] for each in means]) for key in ("value", "high"))
        self._overall = _Averaged([], centres, (highs - centres) / NormalDist().inv_cdf(0.975))
        self._averaged = None if W is None else self._averaged_over(table, X, sample_weight, groups)
        return self

    def const_marginal_effect(self, X: Any = None) -> Floats:
        """Of each arm against the control, shaped `(rows, arms - 1)`."""
        return self._estimates(X)[0]

    def effect(self, X: Any = None, *, T0: Any = None, T1: Any = None) -> Floats:
        """Of `T1` against `T0`, which are by default the second category and the first."""
        effects = self._estimates(X)[0]
        return np.asarray((effects * self._steps(T0, T1, len(effects))).sum(axis=1))

    def effect_interval(
        self, X: Any = None, *, T0: Any = None, T1: Any = None, alpha: float = 0.05
    ) -> tuple[Floats, Floats]:
        """For the mean effect among patients with these values, and not for one patient's own."""
        return self._bounds(*self._estimates(X), T0, T1, alpha)

    def ate(self, X: Any = None, *, T0: Any = None, T1: Any = None) -> float:
        """The mean of these patients' effects. Without `X`, the doubly robust one of the cohort."""
        if X is None:
            return float(np.mean(self.ate_interval(T0=T0, T1=T1)))
        return float(self.effect(X, T0=T0, T1=T1).mean())

    def ate_interval(
        self, *, T0: Any = None, T1: Any = None, alpha: float = 0.05
    ) -> tuple[float, float]:
        """For the average effect in the cohort that was fitted to."""
        check_is_fitted(self, "model_")
        (low,), (high,) = self._bounds(*self._overall.estimates(None), T0, T1, alpha)
        return float(low), float(high)

    def _bounds(
        self, effects: Floats, errors: Floats, T0: Any, T1: Any, alpha: float
    ) -> tuple[Floats, Floats]:
        steps = self._steps(T0, T1, len(effects))
        reach = NormalDist().inv_cdf(1 - alpha / 2) * np.linalg.norm(errors * steps, axis=1)
        centre = (effects * steps).sum(axis=1)
        return centre - reach, centre + reach

    def _arms(self, values: Any) -> Ints:
        same = np.asarray(values, object).reshape(-1, 1) == self.categories_.astype(object)
        if not same.any(axis=1).all():
            raise ValueError(f"A treatment is missing, or not among {self.categories_.tolist()}.")
        return np.asarray(same.argmax(axis=1))

    def _steps(self, T0: Any, T1: Any, rows: int) -> Floats:
        marks = np.eye(len(self.categories_))[:, 1:]
        start, end = (marks[k if t is None else self._arms(t)] for k, t in enumerate((T0, T1)))
        return np.broadcast_to(end - start, (rows, marks.shape[1]))

    def _both(self, X: Any, W: Any) -> Table:
        if X is None or W is None:
            return self._table(W if X is None else X, reset=True)
        table, more = self._table(X, reset=True), clone(self)._table(W, reset=True)
        if len(more) != len(table):
            raise ValueError(f"W has {len(more)} rows, and X has {len(table)}.")
        for column, name in enumerate(more.names):
            table = table.with_column(name, more.cells(column).as_written())
        return table

    def _averaged_over(self, table: Table, X: Any, weights: Any, groups: Any) -> _Averaged:
        if X is None:
            return self._overall
        effects, errors = self._of_table(table)
        settings = {name: getattr(self, name) for name in AutoRegressor().get_params()}
        regressor = AutoRegressor(**settings).set_params(metric=None, effort="quick")
        varies = np.ptp(effects, axis=0) > 0
        fitted = [
            clone(regressor).fit(X, each, weights, groups) if own else None
            for each, own in zip(effects.T, varies, strict=True)
        ]
        return _Averaged(fitted, effects.mean(axis=0), np.sqrt(np.mean(errors**2, axis=0)))

    def _estimates(self, X: Any) -> tuple[Floats, Floats]:
        """The effects and their standard errors."""
        check_is_fitted(self, "model_")
        if self._averaged:
            return self._averaged.estimates(X)
        if X is None:
            raise ValueError("This estimator was fitted with X, so it needs X here too.")
        return self._of_table(self._table(X, reset=False))

    def _of_table(self, table: Table) -> tuple[Floats, Floats]:
        x, bounds = self.model_.inputs(table)[1], self.model_.uncertainty[0]
        assert isinstance(bounds, EffectBounds)
        effects = self.model_.scores(x).T
        return effects, bounds.spread(np.hstack([x, effects]))


class _Averaged:
    """Effects as a function of `X` alone: for each arm a regression on it, or else a constant."""

    def __init__(self, fitted: list[Any], centres: Array, errors: Array) -> None:
        self.fitted, self.centres, self.errors = fitted, centres, errors

    def estimates(self, X: Any) -> tuple[Floats, Floats]:
        if X is None and self.fitted:
            raise ValueError("This estimator was fitted with X, so it needs X here too.")
        effects = np.tile(self.centres, (1 if X is None else len(X), 1))
        for arm, regressor in enumerate(self.fitted):
            if regressor is not None:
                effects[:, arm] = regressor.predict(X)
        return effects, np.broadcast_to(self.errors, effects.shape)
