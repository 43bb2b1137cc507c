"""The learners and steps of a deep search, against scikit-learn's."""

from dataclasses import replace

import numpy as np
import pytest
from cohorts import sample_of, through
from scipy.special import softmax
from sklearn import decomposition
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from prognos.learners import gaussians
from prognos.learners.adaboost import AdaBoost
from prognos.learners.gaussians import Discriminant, NaiveBayes
from prognos.learners.kernels import SupportVectors, surprise
from prognos.learners.neighbours import Neighbours
from prognos.learners.ridge import Ridge
from prognos.learners.rules import RuleList
from prognos.steps.composite import Stack
from prognos.steps.construction import Construct
from prognos.steps.projections import ICA, PCA, Clusters


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def clouds(task, rng, rows=600):
    """Classes that differ in their means and their spreads."""
    sample = sample_of(task, rows)
    y = sample.y[:, None] if sample.task.risky else sample.task.targets(sample.y).T / 4
    return sample.showing((rng.normal(size=(rows, 4)) * (1 + y / 2) + y / 2).astype(np.float32))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (NaiveBayes(), GaussianNB()),
        (Discriminant(), LinearDiscriminantAnalysis()),
        (Discriminant(True, 0.0), QuadraticDiscriminantAnalysis()),
    ],
)
def test_unshrunk_gaussian_clouds_give_scikit_learns_probabilities(ours, theirs, rng, monkeypatch):
    monkeypatch.setattr(gaussians, "SHRINKAGES", (0.0,))
    sample = clouds("multiclass", rng)
    found = softmax(ours.fit(sample, rng).scores(sample.x)[0], axis=0).T
    expected = theirs.fit(sample.x, sample.y).predict_proba(sample.x)
    np.testing.assert_allclose(found, expected, atol=5e-3)


def test_adaboost_votes_as_scikit_learns_does(rng):
    sample, stump = (
        clouds("multiclass", rng),
        DecisionTreeClassifier(max_depth=1, min_samples_leaf=3),
    )
    theirs = AdaBoostClassifier(stump, n_estimators=20, learning_rate=0.5).fit(sample.x, sample.y)
    ours = AdaBoost(1, 20, 0.5).fit(sample, rng).scores(sample.x)[-1]
    np.testing.assert_array_equal(ours.argmax(axis=0), theirs.predict(sample.x))


def test_the_linear_machine_finds_liblinears_margin(rng):
    sample = clouds("binary", rng)
    ours = SupportVectors("linear").fit_task(sample, rng).scores(sample.x)[-1, 0]
    theirs = LinearSVC(C=10).fit(sample.x, sample.y).decision_function(sample.x)
    assert np.corrcoef(ours, theirs)[0, 1] > 0.9999


def test_the_marginal_likelihood_and_its_gradient_match_scikit_learns(rng):
    x, t, logs = rng.normal(size=(30, 3)), rng.normal(size=(30, 1)), rng.normal(size=5)
    signal, noise = np.exp(logs[3:])
    kernel = kernels.RBF(np.exp(-logs[:3] / 2)) * signal + kernels.WhiteKernel(noise)
    theirs = GaussianProcessRegressor(kernel, optimizer=None).fit(x, t)
    value, gradient = theirs.log_marginal_likelihood(kernel.theta, eval_gradient=True)
    ours = surprise(logs, x, t)
    assert ours[0] + 15 * np.log(2 * np.pi) == pytest.approx(-value)
    np.testing.assert_allclose(ours[1], gradient * [0.5, 0.5, 0.5, -1, -1], rtol=1e-6)


def test_neighbours_match_scikit_learns(rng):
    sample, new = clouds("regression", rng), rng.normal(size=(40, 4)).astype(np.float32)
    theirs = KNeighborsRegressor(5).fit(sample.x, sample.task.targets(sample.y)[0]).predict(new)
    np.testing.assert_allclose(Neighbours().fit(sample, rng).scores(new)[-1, 0], theirs, rtol=0.01)


def test_a_rule_list_recovers_its_rules(rng):
    x, sample = rng.integers(2, size=(600, 5)).astype(np.float32), sample_of("regression", 600)
    truth = np.where(x[:, 0] * x[:, 1], 2, np.where(x[:, 2], -0.5, 0.3))
    sample = replace(sample, y=sample.task.origin + sample.task.unit * truth)
    assert np.abs(RuleList().fit(sample.showing(x), rng).scores(x)[1, 0] - truth).max() < 0.1


def test_principal_components_match_scikit_learns(rng):
    x = (rng.normal(size=(300, 8)) * np.geomspace(9, 1, 8) + 5).astype(np.float32)
    ours = through(sample_of("binary").showing(x), PCA(3)).x
    theirs = decomposition.PCA(3).fit_transform(x)
    np.testing.assert_allclose(np.abs(ours / ours.std()), np.abs(theirs / theirs.std()), atol=1e-3)


def test_independent_components_unmix_their_sources(rng):
    sources = rng.laplace(size=(1000, 3))
    mixed = sample_of("binary", 1000).showing((sources @ rng.normal(size=(3, 6))).astype("f"))
    assert np.abs(np.corrcoef(through(mixed, ICA(3)).x.T, sources.T)[:3, 3:]).max(1).min() > 0.98


def test_a_cluster_of_a_few_patients_is_not_stored(rng):
    x = rng.normal(size=(300, 2)).astype(np.float32)
    x[:2] += 50
    nearness = through(sample_of("binary").showing(x), Clusters(32)).x[:, 2:]
    assert nearness[:2].max() < 1e-6 < 0.05 < np.quantile(nearness.max(axis=1), 0.2)


def test_a_stacked_learner_shows_the_next_only_held_out_scores(rng):
    sample = sample_of("binary", 200).showing(rng.normal(size=(200, 150)).astype(np.float32))
    form, stacked = Stack((), Ridge(1, 1, 1)).fit_apply(sample, rng)
    held_out, seen = (np.corrcoef(x[:, 0], sample.y)[0, 1] for x in (stacked.x, form(sample.x)))
    assert abs(held_out) < 0.2 < 0.5 < seen


@pytest.mark.parametrize("evolved", [False, True])
def test_construction_finds_a_ratio_and_nothing_where_effects_only_add(evolved, rng):
    sample = sample_of("regression", 1000)
    x = rng.uniform(1, 3, (1000, 6)).astype(np.float32)
    for signal, names in (4 * x[:, 1] / x[:, 4], ("{1} / {4}",)), (x[:, 1] - 2 * x[:, 4], ()):
        y = sample.task.origin + sample.task.unit * (signal + rng.normal(0, 0.5, 1000))
        plain = replace(sample, y=y).showing(x, np.arange(6))
        form = Construct(evolved=evolved).fit_apply(plain, rng)[0]
        assert getattr(form, "formulas", ()) == names
