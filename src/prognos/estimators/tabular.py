"""Estimators of a class and of a quantity."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from prognos.arrays import Array, Floats
from prognos.estimators.base import Auto, require


class AutoClassifier(ClassifierMixin, Auto):  # type: ignore[misc]
    """The best classifier that Prognos finds. Frames may hold categories, dates and gaps.

    After `fit`, `run_` is what `prognos.fit` returns, with the estimate in `run_.summary`.

    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> AutoClassifier(effort="quick").fit(X, y).predict(X[:2])
    array([0, 0])
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        y = outcome(y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        task = "multiclass" if len(self.classes_) > 2 else "binary"
        self._fit(X, {"target": codes, "weight": sample_weight, "group": groups}, task=task)
        return self

    def predict_proba(self, X: Any) -> Floats:
        predicted = self._predictions(X)
        probabilities = np.zeros((predicted.shape[1], len(self.classes_)))
        # A class that had only weights of zero is not in the model.
        labels = self.model_.task.observed(np.arange(len(predicted)))["observed"]
        probabilities[:, labels] = predicted.T
        return probabilities

    def predict(self, X: Any) -> Array:
        predicted = self._predictions(X)
        return self.classes_[self.model_.task.columns(predicted)["prediction"]]


class AutoRegressor(RegressorMixin, Auto):  # type: ignore[misc]
    """The best regressor that Prognos finds. It is used as `AutoClassifier` is."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        given = {"target": outcome(y).astype(float), "weight": sample_weight, "group": groups}
        self._fit(X, given, task="regression")
        return self

    def predict(self, X: Any) -> Floats:
        return np.asarray(self._predictions(X)[0])


def outcome(y: Any) -> Array:
    require(y)
    values = column_or_1d(y, warn=True)
    return np.asarray(check_array(values, ensure_2d=False, dtype=None, input_name="y"))
