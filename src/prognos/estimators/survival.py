"""The estimator of the time to an event, in the manner of scikit-survival's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from prognos.arrays import Array, Floats
from prognos.data.frames import is_frame
from prognos.estimators.base import Auto, require
from prognos.study import Effort
from prognos.tasks import Survival
from prognos.tasks.timed.curves import follow_up


@dataclass(frozen=True)
class SurvivalFunction:
    """One patient's chance of being free of any event. Call it with a time, or with several."""

    task: Survival
    scores: Floats

    def __call__(self, times: Any) -> Floats:
        free = 1 - _incidence(self.task, self.scores[:, None], times).sum(axis=0)
        return np.asarray(free.reshape(np.shape(times)))

    @property
    def x(self) -> Floats:
        return np.array(self.task.knots)

    @property
    def y(self) -> Floats:
        return self(self.x)


class AutoSurvival(Auto):
    """The best model that Prognos finds of the time to an event, of one cause or of several.

    `y` has the event and then the time: as scikit-survival's structured arrays do, or as two
    columns. An event is true or false, or a cause's number with 0 for censored.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 2))
    >>> time = rng.exponential(np.exp(-X[:, 0]))
    >>> model = AutoSurvival(effort="quick").fit(X, np.c_[time < 2, np.minimum(time, 2)])
    >>> model.predict_survival_function([[-2, 0], [2, 0]], times=[1]).round()
    array([[1.],
           [0.]])
    """

    def __init__(
        self,
        *,
        horizons: Sequence[float] = (),
        effort: Effort = "standard",
        budget: float | None = None,
        metric: str | None = None,
        keep: Sequence[str] = (),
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
        self.horizons = horizons

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, entry: Any = None
    ) -> Self:
        cause, time = _outcome(y)
        given = {"time": time, "event": cause, "entry": entry, "weight": sample_weight}
        self._fit(X, given | {"group": groups}, horizons=self.horizons, censored=0)
        self.causes_ = np.array(self._task.causes, int)
        self.unique_times_ = np.array(self._task.knots)
        return self

    def predict(self, X: Any) -> Floats:
        """A score that is higher the sooner an event is expected: the mean risk of any cause."""
        return np.asarray(self._predictions(X).mean(axis=0) * len(self.causes_))

    def predict_cumulative_incidence(self, X: Any, times: Any = None) -> Floats:
        """Each cause's risk, shaped `(rows, causes, times)`. The default times are the horizons."""
        scores = self._scores(X)
        times = self._task.horizons if times is None else times
        return _incidence(self._task, scores, times).transpose(2, 0, 1)

    def predict_survival_function(
        self, X: Any, return_array: bool = False, *, times: Any = None
    ) -> Array:
        """A function for each row; or an array, at `times` or else at `unique_times_`."""
        if times is None and not return_array:
            return np.array([SurvivalFunction(self._task, row) for row in self._scores(X).T])
        times = self.unique_times_ if times is None else times
        return np.asarray(1 - self.predict_cumulative_incidence(X, times).sum(axis=1))

    def score(self, X: Any, y: Any) -> float:
        """Harrell's C."""
        predicted, (cause, time), task = self._predictions(X), _outcome(y), self._task
        if unknown := sorted(set(cause.tolist()) - {0, *self.causes_.tolist()}):
            raise ValueError(f"y has the cause {unknown[0]}, which training did not.")
        weights = np.ones(len(time))
        outcome = follow_up(time, np.searchsorted(self.causes_, cause, "right"))
        return float(task.metrics["harrell_c"](predicted, task.prepared(outcome, weights), weights))

    @property
    def _task(self) -> Survival:
        assert isinstance(self.model_.task, Survival)
        return self.model_.task


def _incidence(task: Survival, scores: Floats, times: Any) -> Floats:
    times = np.ravel(times).astype(float)
    task.at(times[times != task.origin].tolist())  # It refuses those outside follow-up.
    return task.incidence(scores, times)


def _outcome(y: Any) -> tuple[Array, Floats]:
    """The causes and the times. Columns go by their types or names, and else by order."""
    require(y)
    if is_frame(y, "pandas") or is_frame(y, "polars"):
        columns = {str(name): np.asarray(y[name]) for name in y.columns}
    elif (y := np.asarray(y)).dtype.names:
        columns = {name: y[name] for name in y.dtype.names}
    else:
        columns = {str(j): column for j, column in enumerate(y.T)} if y.ndim == 2 else {}
    if len(columns) == 2:
        names = sorted(columns, key=lambda name: (columns[name].dtype != bool, _lateness(name)))
        cause, time = (columns[name].astype(float) for name in names)
        if ((cause >= 0) & (cause % 1 == 0)).all():
            return cause.astype(int), time
    raise ValueError(
        "y needs two fields or columns: the event (true or false, or a cause's number with 0 for "
        "censored), and then the time."
    )


def _lateness(name: str) -> int:
    """Above 0 for a name of a time, and below for that of an event."""
    timed = re.search("time|duration|day|week|month|year", name, re.I)
    return 1 if timed else -bool(re.search("event|status|cause", name, re.I))
