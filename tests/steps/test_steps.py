from dataclasses import replace

import numpy as np
import pytest
from cohorts import sample_of, through
from scipy.stats import skew
from sklearn.feature_selection import f_classif
from sklearn.impute import SimpleImputer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler

from prognos.steps import STEPS
from prognos.steps.bases import Bend, Fourier
from prognos.steps.categories import Encode
from prognos.steps.completion import Complete
from prognos.steps.numbers import Impute, Standardise, Unskew
from prognos.steps.screening import Screen


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def showing(x, task="binary"):
    return sample_of(task, len(x)).showing(np.asarray(x, np.float32))


OF_ANY_TABLE = {name: step for name, step in STEPS.items() if name not in ("Viewed", "Masked")}


@pytest.mark.parametrize("step", OF_ANY_TABLE.values(), ids=OF_ANY_TABLE)
def test_a_step_keeps_precision_leaves_its_input_and_treats_rows_alone(step, task, rng):
    sample = through(sample_of(task), Encode(), Impute(), Standardise())
    about = replace(sample.about, covariates=np.array([0]), sets={"a": np.arange(1, 4)})
    sample, before = replace(sample, about=about), sample.x.copy()
    form, after = step().fit_apply(sample, rng)
    np.testing.assert_array_equal(sample.x, before)
    assert after.x.dtype == np.float32
    assert form(before.astype(float)).dtype == np.float64
    np.testing.assert_allclose(form(before[:1]), after.x[:1], atol=1e-5)


def test_imputation_matches_scikit_learn(rng):
    sample = through(sample_of("binary"), Encode())
    expected = SimpleImputer(strategy="median", add_indicator=True).fit_transform(sample.x)
    np.testing.assert_allclose(through(sample, Impute()).x, expected)


def test_gaps_that_training_never_saw_are_filled_even_for_trees(rng):
    sample = showing([[1, 1], [2, np.nan], [3, 2]] * 10)
    form = Impute(keep_gaps=True).fit(sample, rng)
    np.testing.assert_array_equal(form(np.full((1, 2), np.nan)), [[2, np.nan]])


def test_plain_standardising_matches_scikit_learn():
    sample = through(sample_of("binary"), Encode(), Impute())
    expected = StandardScaler().fit_transform(sample.x.astype(float))
    np.testing.assert_allclose(through(sample, Standardise(1e6, 0)).x, expected, atol=1e-4)


def test_only_skewed_columns_are_bent(rng):
    x = np.column_stack([rng.lognormal(0, 1, 300), rng.normal(50, 10, 300)])
    after = through(showing(x), Unskew()).x
    assert abs(skew(after[:, 0])) < 0.6 < 2 < skew(x[:, 0])
    assert np.corrcoef(after[:, 1], x[:, 1])[0, 1] > 0.9999


def test_ramps_can_draw_a_curve(rng):
    x = rng.uniform(-2, 2, (300, 1))
    basis = np.column_stack([through(showing(x), Bend()).x, np.ones(300)])
    fitted = basis @ np.linalg.lstsq(basis, x**2)[0]
    assert np.abs(fitted - x**2).mean() < 0.05


def test_random_features_approach_the_gaussian_kernel(rng):
    x = rng.normal(size=(40, 5))
    z = through(showing(x), Fourier(20_000, 1.5)).x
    expected = rbf_kernel(x, gamma=1.5 / (2 * x.var(axis=0).sum()))
    np.testing.assert_allclose(z @ z.T / 10_000, expected, atol=0.03)


def test_screening_picks_what_the_t_test_picks(rng):
    sample = through(showing(rng.normal(size=(100, 500))), Standardise(1e6))
    expected = np.argsort(-f_classif(sample.x.astype(float), sample.y)[0])[:10]
    assert set(Screen(10).fit(sample, rng).columns) == set(expected)


def test_a_category_that_names_the_patient_carries_no_outcome_to_their_own_rows(rng):
    sample = sample_of("binary", 600)
    patient = np.arange(600) // 6
    x = (patient[:, None] + 2).astype(np.float32)
    sample = replace(sample, x=x, levels=np.array([102]), y=patient % 2, groups=patient)
    assert not through(sample, Encode(most=2)).x[:, -1].any()
    by_row = through(replace(sample, groups=np.arange(600)), Encode(most=2))
    assert abs(np.corrcoef(by_row.x[:, -1], sample.y)[0, 1]) > 0.9


@pytest.mark.parametrize("rank", [None, 2])
def test_completion_comes_near_the_best_possible_guess(rank, rng):
    loadings = rng.normal(size=(2, 12))
    full = rng.normal(size=(1000, 2)) @ loadings + 0.5 * rng.normal(size=(1000, 12))
    gaps = rng.random(full.shape) < 0.25
    form = Complete(rank).fit(showing(np.where(gaps, np.nan, full)[:600]), rng)
    guessed, truth = (form(x[600:])[:, :12] for x in (np.where(gaps, np.nan, full), full))
    # Given the true covariance, the best guess is the conditional mean.
    covariance, best = loadings.T @ loadings + 0.25 * np.eye(12), full[600:].copy()
    for row, gap in zip(best, gaps[600:], strict=True):
        known = np.linalg.solve(covariance[~gap][:, ~gap], row[~gap])
        row[gap] = covariance[gap][:, ~gap] @ known
    error, least = (np.mean((each - truth) ** 2) for each in (guessed, form(best)[:, :12]))
    assert least < error < 1.25 * least
