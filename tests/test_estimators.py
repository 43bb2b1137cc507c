import pickle

import numpy as np
import polars as pl
import pytest
from cohorts import clinic, risks
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from prognos import AutoClassifier, AutoRegressor, InputWarning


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
