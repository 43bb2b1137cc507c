"""scikit-learn estimators over the same engine."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from prognos.arrays import Array, Floats
from prognos.data.frames import SOURCE, is_frame
from prognos.data.readers import read_table
from prognos.data.table import Table
from prognos.run.analysis import fit
from prognos.study import Effort


class _Auto(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        *,
        effort: Effort = "standard",
        budget: float | None = None,
        metric: str | None = None,
        keep: Sequence[str] = (),
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.effort = effort
        self.budget = budget
        self.metric = metric
        self.keep = keep
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the model, and not the run, which holds the patients' rows."""
        return {name: value for name, value in super().__getstate__().items() if name != "run_"}

    def _fit(self, X: Any, y: Array, sample_weight: Any, groups: Any, task: str) -> None:
        table = self._table(X, reset=True)
        given = {"target": y, "weight": sample_weight, "group": groups}
        options: dict[str, Any] = {}
        for role, values in given.items():
            if values is not None:
                column = check_array(values, ensure_2d=False, dtype=None, input_name=role)
                if column.shape != (len(table),):
                    raise ValueError(f"The {role} has shape {column.shape}, for {len(table)} rows.")
                table = table.with_column(role, column)
                options[role] = table.names[-1]
        seed = self.random_state
        self.run_ = fit(
            table,
            task=task,
            effort=self.effort,
            budget=self.budget,
            metric=self.metric,
            # A bare matrix has no names to tell identifiers by, and is taken as it is given.
            keep=self.keep if _is_named(X) else "*",
            seed=seed if isinstance(seed, int | np.integer) else _draw(seed),
            jobs=self.n_jobs if (self.n_jobs or 0) > 0 else None,
            **options,
        )
        self.model_ = self.run_.model

    def _predictions(self, X: Any) -> Floats:
        check_is_fitted(self, "model_")
        return self.model_.predictions(self._table(X, reset=False))

    def _table(self, X: Any, reset: bool) -> Table:
        if _is_named(X):
            validate_data(self, X, reset=reset, skip_check_array=True)
            table = read_table(X.reset_index(drop=True) if is_frame(X, "pandas") else X)
        else:
            numbers = validate_data(
                self, X, reset=reset, dtype=float, ensure_all_finite="allow-nan"
            )
            names = [f"x{j}" for j in range(numbers.shape[1])]
            table = Table(SOURCE, names, numbers, {}, np.arange(1, len(numbers) + 1))
        if reset:
            self._names = table.names
        return replace(table, names=self._names)


class AutoClassifier(ClassifierMixin, _Auto):  # type: ignore[misc]
    """The best classifier that Prognos finds. Frames may hold categories, dates and gaps.

    After `fit`, `run_` is what `prognos.fit` returns, with the estimate in `run_.summary`.

    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> AutoClassifier(effort="quick").fit(X, y).predict(X[:2])
    array([0, 0])
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        y = _outcome(y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self._fit(
            X, codes, sample_weight, groups, "multiclass" if len(self.classes_) > 2 else "binary"
        )
        return self

    def predict_proba(self, X: Any) -> Floats:
        predicted = self._predictions(X)
        probabilities = np.zeros((predicted.shape[1], len(self.classes_)))
        # A class that had only weights of zero is not in the model.
        probabilities[:, self.model_.task.spell(np.arange(len(predicted)))] = predicted.T
        return probabilities

    def predict(self, X: Any) -> Array:
        predicted = self._predictions(X)
        return self.classes_[self.model_.task.columns(predicted)["prediction"]]


class AutoRegressor(RegressorMixin, _Auto):  # type: ignore[misc]
    """The best regressor that Prognos finds. It is used as `AutoClassifier` is."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        self._fit(X, _outcome(y).astype(float), sample_weight, groups, "regression")
        return self

    def predict(self, X: Any) -> Floats:
        return np.asarray(self._predictions(X)[0])


def _outcome(y: Any) -> Array:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    values = column_or_1d(y, warn=True)
    return np.asarray(check_array(values, ensure_2d=False, dtype=None, input_name="y"))


def _is_named(X: Any) -> bool:
    return is_frame(X, "pandas") or is_frame(X, "polars")


def _draw(random_state: Any) -> int:
    """A seed from a generator. With none, it is fresh, and NumPy's global state is left alone."""
    state = np.random.RandomState() if random_state is None else check_random_state(random_state)
    return int(state.randint(2**31 - 1))
