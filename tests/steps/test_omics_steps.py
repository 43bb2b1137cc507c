from dataclasses import replace

import numpy as np
import pytest
from cohorts import sample_of, through
from scipy.stats import rankdata
from sklearn.linear_model import LinearRegression, lars_path

from prognos.model.assay_forms import Shares
from prognos.steps.adjustment import Adjust
from prognos.steps.compositions import LogShares, Rank
from prognos.steps.numbers import Standardise
from prognos.steps.signatures import Consensus, Eliminate, Forward, Lasso, Stable


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def regressed(x, y):
    sample = sample_of("regression", len(x)).showing(x.astype(np.float32), np.arange(x.shape[1]))
    return replace(sample, y=y)


def test_plain_pursuit_is_forward_selection_by_least_squares(rng):
    x = rng.normal(size=(100, 40)) + rng.normal(size=(100, 1))
    y, expected = x[:, :4] @ [4, -3, 2, -1.5] + rng.normal(size=100), []
    for _ in range(4):
        fits = [LinearRegression().fit(z := x[:, [*expected, j]], y).score(z, y) for j in range(40)]
        expected.append(int(np.argmax(fits)))
    found = Forward(alone=0).fit(through(regressed(x, y), Standardise()), rng)
    assert found.columns[:4].tolist() == expected


def test_a_marker_that_later_ones_make_needless_moves_behind_them(rng):
    x = rng.normal(size=(300, 30))
    x[:, 2] = x[:, 0] + x[:, 1] + 0.7 * x[:, 2]
    sample = through(regressed(x, x[:, 0] + x[:, 1] + rng.normal(0, 0.5, 300)), Standardise())
    assert sample.association().argmax() == 2
    assert set(Forward().fit(sample, rng).columns[:2]) == {0, 1}


def test_the_lasso_order_starts_as_scikit_learns_path_does(rng):
    sample = through(regressed(rng.normal(size=(200, 100)), np.zeros(200)), Standardise())
    y = sample.x[:, :5] @ [1, 5, 2, -4, 3] + rng.normal(size=200)
    expected = lars_path(sample.x.astype(float), y - y.mean(), method="lasso", max_iter=5)[1]
    assert Lasso().fit(replace(sample, y=y), rng).columns[:5].tolist() == expected


@pytest.mark.parametrize("step", [Forward, Stable, Lasso, Eliminate, Consensus])
def test_a_forced_column_comes_first_and_what_only_repeats_it_does_not_follow(step, rng):
    x = rng.normal(size=(200, 500))
    x[:, 1] = x[:, 9] + 0.3 * x[:, 1]
    sample = through(regressed(x, 3 * x[:, 9] + x[:, 5] + rng.normal(size=200)), Standardise())
    sample = replace(sample, about=replace(sample.about, forced=np.array([9])))
    assert step().fit(sample, rng).columns[:2].tolist() == [9, 5]


def test_adjustment_leaves_the_residuals_of_least_squares(rng):
    x = rng.normal(size=(80, 6)) @ rng.normal(size=(6, 6))
    sample = regressed(x, x[:, 0])
    sample = replace(sample, about=replace(sample.about, covariates=np.array([0, 1])))
    expected = x[:, 2:] - LinearRegression().fit(x[:, :2], x[:, 2:]).predict(x[:, :2])
    found = through(sample, Adjust()).x
    np.testing.assert_allclose(found - found.mean(axis=0), expected, atol=1e-3)


def test_log_ratios_of_shares_ignore_depth_and_ranks_follow_ranks(rng):
    counts = rng.lognormal(5, 1, (200, 50)).astype(np.float32)
    shares = Shares(np.arange(50))
    np.testing.assert_allclose(shares(counts).sum(axis=1), 1e6, rtol=1e-5)
    form = LogShares(centred=True).fit(regressed(shares(counts), counts[:, 0]), rng)
    np.testing.assert_allclose(form(shares(7 * counts)), form(shares(counts)), atol=1e-4)
    np.testing.assert_allclose(form(shares(counts)).sum(axis=1), 0, atol=1e-3)
    ranks = through(regressed(counts, counts[:, 0]), Rank()).x
    assert np.abs(ranks - rankdata(counts, axis=0) / 200).mean() < 0.04
