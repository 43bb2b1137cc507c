import pickle

import numpy as np
import polars as pl
import pytest
from cohorts import clinic, followed, risks
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks
from sksurv.metrics import (
    as_integrated_brier_score_scorer,
    concordance_index_censored,
    integrated_brier_score,
)
from sksurv.util import Surv

from prognos import AutoClassifier, AutoRegressor, AutoSurvival, InputWarning


@parametrize_with_checks([AutoClassifier(effort="quick"), AutoRegressor(effort="quick")])
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize("frame", [lambda table: table, pl.from_pandas])
def test_an_estimator_gives_the_model_that_fit_gives(run, frame):
    X, y = frame(clinic().drop(columns="died")), clinic().died
    estimator = AutoClassifier(effort="quick").fit(X, y)
    np.testing.assert_allclose(estimator.predict_proba(X), risks(run.model, clinic()))
    assert estimator.run_.summary["estimate"] == run.summary["estimate"]


def test_a_regressor_works_inside_cross_validation():
    table = clinic(task="regression")
    scores = cross_val_score(
        AutoRegressor(effort="quick"), table.iloc[:, :-1], table.pressure, cv=2
    )
    assert scores.min() > 0.3


def test_groups_reach_the_engine_and_a_pickle_holds_no_rows():
    table = clinic()
    estimator = AutoClassifier(effort="quick").fit(
        table.iloc[:, :-1], table.died, groups=table.index // 3
    )
    assert estimator.run_.summary["n_groups"] == 100
    assert b"Cohort" not in pickle.dumps(estimator)


def test_a_column_that_a_guard_leaves_out_is_warned_of():
    table = clinic()
    with pytest.warns(InputWarning, match="'died' was left out"):
        AutoClassifier(effort="quick").fit(table, table.died)


def test_the_survival_estimator_works_with_scikit_survivals_arrays_and_scorers():
    table = clinic(400, task="survival")
    X, y = table.iloc[:, :6], Surv.from_arrays(table.status == "dead", table.months, "cens", "t")
    model = clone(AutoSurvival(effort="quick", horizons=[24])).fit(X[:300], y[:300])
    harrell = concordance_index_censored(y["cens"][300:], y["t"][300:], model.predict(X[300:]))[0]
    assert 0.7 < model.score(X[300:], y[300:]) == pytest.approx(harrell)
    times = np.arange(12.0, 60, 6)
    scorer = as_integrated_brier_score_scorer(clone(model), times).fit(X[:300], y[:300])
    curves = model.predict_survival_function(X[300:], times=times)
    expected = integrated_brier_score(y[:300], y[300:], curves, times)
    assert 0.22 > -scorer.score(X[300:], y[300:]) == pytest.approx(expected)
    np.testing.assert_allclose(
        1 - model.predict_cumulative_incidence(X[300:])[:, 0, 0], curves[:, 2]
    )


def test_the_survival_estimator_takes_causes_in_a_frame_or_in_two_columns():
    table = followed(300, causes=2).replace({"event": {2: 10, 1: 3}})
    X, fitted = table[["x", "z"]].to_numpy(), []
    for y in (
        table[["time", "event"]].set_axis(["years", "outcome"], axis=1),
        table[["event", "time"]].to_numpy(),
    ):
        fitted.append(AutoSurvival(effort="quick").fit(X, y))
        assert fitted[-1].causes_.tolist() == [3, 10]
        assert fitted[-1].score(X, y) > 0.6
    np.testing.assert_array_equal(*(model.predict_cumulative_incidence(X) for model in fitted))
    with pytest.raises(ValueError, match=r"the event .* and then the time"):
        AutoSurvival().fit(X, table[["time", "event"]].to_numpy())
