"""What all the estimators share: their settings, and the way from arrays to a study."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from prognos.arrays import Floats
from prognos.data.frames import SOURCE, is_frame
from prognos.data.readers import read_table
from prognos.data.table import Table
from prognos.run.analysis import fit
from prognos.study import Effort


class Auto(BaseEstimator):  # type: ignore[misc]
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

    def _fit(self, X: Any, given: dict[str, Any], **options: Any) -> None:
        """`given` has the values for each role, such as `target` and `weight`."""
        self._fit_table(self._table(X, reset=True), is_named(X), given, **options)

    def _fit_table(self, table: Table, named: bool, given: dict[str, Any], **options: Any) -> None:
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
            effort=self.effort,
            budget=self.budget,
            metric=self.metric,
            # A bare matrix has no names to tell identifiers by, and is taken as it is given.
            keep=self.keep if named else "*",
            seed=seed if isinstance(seed, int | np.integer) else _draw(seed),
            jobs=self.n_jobs if (self.n_jobs or 0) > 0 else None,
            **options,
        )
        if self.run_.circumstances.interrupted:  # A grid search must not take it for a fit.
            raise KeyboardInterrupt
        self.model_ = self.run_.model

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self, "model_")
        return self.model_.scores(self.model_.inputs(self._table(X, reset=False))[1])

    def _predictions(self, X: Any) -> Floats:
        scores = self._scores(X)
        return self.model_.task.respond(scores)

    def _table(self, X: Any, reset: bool) -> Table:
        if is_named(X):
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


def is_named(X: Any) -> bool:
    return is_frame(X, "pandas") or is_frame(X, "polars")


def _draw(random_state: Any) -> int:
    """A seed from a generator. With none, it is fresh, and NumPy's global state is left alone."""
    state = np.random.RandomState() if random_state is None else check_random_state(random_state)
    return int(state.randint(2**31 - 1))


def require(y: Any) -> None:
    """In the words that scikit-learn's checks look for."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
