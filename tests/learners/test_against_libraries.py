"""Forms predict what their library's own objects do, and solvers find what theirs find."""

from dataclasses import replace

import numpy as np
import pytest
from cohorts import sample_of, through
from sklearn import linear_model
from sklearn.neural_network import MLPRegressor

from prognos.learners import network, ridge
from prognos.learners.boosting import Boosting, Problem, read_booster
from prognos.learners.elastic_net import ElasticNet
from prognos.learners.forest import Forest, read_trees
from prognos.learners.ridge import Ridge
from prognos.steps.categories import Encode
from prognos.steps.numbers import Impute, Standardise


def rng():
    return np.random.default_rng(0)


@pytest.fixture
def gappy(untimed):
    """Categories and gaps to train on, and new rows with unknown categories and gaps anywhere."""
    whole = sample_of(untimed, 1000)
    new, half = whole.x[1::5].copy(), slice(None, None, 2)
    sample = replace(
        whole,
        x=whole.x[half],
        y=whole.y[half],
        weights=whole.weights[half],
        groups=whole.groups[half],
    )
    holes = rng().random(new.shape) < 0.15
    new[holes] = np.broadcast_to(np.where(sample.levels > 0, 1, np.nan), new.shape)[holes]
    form, encoded = Encode(most=3).fit_apply(sample, rng())
    return encoded, np.vstack([form(new), encoded.x])


@pytest.mark.parametrize(
    "learner", [Boosting(), Boosting(leaves=31, random_cuts=True), Boosting(l2=1e12)]
)
def test_boosted_trees_predict_what_lightgbm_does(gappy, learner):
    sample, new = gappy
    booster, path = learner.grow(Problem.of(sample), rng()), learner.fit(sample, rng())
    for point, rounds in enumerate(learner.checkpoints()):
        raw = booster.predict(new, raw_score=True, num_iteration=rounds).reshape(len(new), -1)
        np.testing.assert_allclose(path.form(point)(new), raw + sample.null, atol=1e-5)
        path.form(point).check()


def test_values_on_a_threshold_go_lightgbms_way(gappy):
    sample, new = gappy
    booster = Boosting().grow(Problem.of(sample), rng())
    trees = read_booster(booster, np.zeros(sample.task.width))
    for nudge in (-np.inf, np.inf):
        rows = np.resize(new, (2 * len(trees.column), new.shape[1]))
        values = np.append(
            trees.threshold, np.nextafter(trees.threshold.clip(-1e31, 1e31), np.float32(nudge))
        )
        rows[np.arange(len(rows)), np.tile(trees.column, 2)] = np.where(
            abs(values) < 1e30, values, 0
        )
        rows[abs(rows) < 1e-30] = 0  # LightGBM reads anything this small as zero.
        expected = booster.predict(rows, raw_score=True).reshape(len(rows), -1)
        np.testing.assert_allclose(trees(rows), expected, atol=1e-5)


def test_forests_predict_what_scikit_learn_does(gappy):
    sample, new = gappy
    grown = Forest(trees=10).grow(sample, sample.task.targets(sample.y), rng())
    expected = np.mean([tree.predict(new) for tree in grown], axis=0).reshape(len(new), -1)
    trees = read_trees(grown, 1 / 10, np.zeros(sample.task.width))
    np.testing.assert_allclose(trees(new), expected, atol=1e-5)
    trees.check()


def prepared(task, extra_columns):
    sample = through(sample_of(task, 120), Encode(), Impute(), Standardise())
    extra = rng().standard_normal((120, extra_columns), np.float32)
    weights = rng().uniform(0.5, 1.5, 120).astype(np.float32)
    if (
        sample.task.name != "regression"
    ):  # Without the floor on probabilities, which the library lacks.
        sample = replace(sample, task=replace(sample.task, floors=()))
    return replace(sample.showing(np.hstack([sample.x, extra])), weights=weights)


def library_predictions(sample, penalty, lasso):
    """scikit-learn's fit of the summed loss plus `penalty` times the elastic-net norm."""
    x = sample.x.astype(float)
    if sample.task.name != "regression":
        solver = "saga" if lasso else "newton-cg"
        model = linear_model.LogisticRegression(
            C=1 / penalty, l1_ratio=lasso, solver=solver, tol=1e-6, max_iter=20_000
        )
        return model.fit(x, sample.y, sample.weights.astype(float)).predict_proba(x).T
    model = linear_model.Ridge(penalty)
    if lasso:
        model = linear_model.ElasticNet(penalty / sample.weights.sum(), l1_ratio=lasso, tol=1e-8)
    model.fit(x, sample.task.targets(sample.y)[0], sample.weights)
    return sample.task.respond(model.predict(x)[None])


@pytest.mark.parametrize(("extra_columns", "largest"), [(0, 1200), (400, 1200), (40, 10)])
def test_ridge_paths_match_scikit_learn(untimed, extra_columns, largest, monkeypatch):
    monkeypatch.setattr(ridge, "LARGEST_DECOMPOSITION", largest)
    sample, learner = prepared(untimed, extra_columns), Ridge(0.1, 10, 3, 200, 1e-7)
    scores = learner.fit(sample, rng()).scores(sample.x)
    for point, variance in zip(scores, learner.variances(), strict=True):
        expected = library_predictions(sample, float(sample.x.var(axis=0).sum() / variance), 0)
        np.testing.assert_allclose(sample.task.respond(point), expected, atol=2e-3, rtol=1e-4)


def test_elastic_net_paths_match_scikit_learn(untimed):
    sample, learner = prepared(untimed, 150), ElasticNet(0.7, 0.1, 2, 200, 1e-6)
    path = learner.fit(sample, rng())
    strongest = np.abs(sample.expand_null().gradient @ sample.x).max() / 0.7
    for point, share in zip(path.scores(sample.x), learner.shares(), strict=True):
        expected = library_predictions(sample, float(strongest * share), 0.7)
        np.testing.assert_allclose(sample.task.respond(point), expected, atol=5e-3, rtol=1e-4)
    assert (path.weights[0] == 0).mean() > 0.8


@pytest.mark.parametrize("learner", [Ridge(most=1e9), ElasticNet(weakest=1e-8)])
def test_a_path_stays_finite_where_the_classes_separate(learner):
    sample = prepared("binary", 5)
    sample = replace(sample, y=(sample.x[:, 0] > 0).astype(int))
    scores = learner.fit(sample, rng()).scores(sample.x)
    assert np.isfinite(scores).all()
    assert ((scores[-1, 0] > 0) == sample.y).mean() > 0.98


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
def test_the_network_steps_and_predicts_as_scikit_learns_does():
    sample = replace(prepared("regression", 0), weights=np.ones(120, np.float32))
    x, y = sample.x.astype(float), sample.task.targets(sample.y)[0].astype(float)
    library = MLPRegressor(
        hidden_layer_sizes=(6, 6), solver="sgd", alpha=0, momentum=0, batch_size=120, random_state=0
    ).partial_fit(x, y)
    layers = [
        (w.copy(), b.copy()) for w, b in zip(library.coefs_, library.intercepts_, strict=True)
    ]
    form = network.as_form(layers, np.zeros(1))
    np.testing.assert_allclose(form(x)[:, 0], library.predict(x))

    slopes = [(np.empty_like(w), np.empty_like(b)) for w, b in layers]
    network.backpropagate(layers, slopes, replace(sample, x=x), np.arange(120), np.zeros(1))
    library.partial_fit(x, y)
    for (before, _), (slope, _), after in zip(layers, slopes, library.coefs_, strict=True):
        np.testing.assert_allclose(
            before - library.learning_rate_init * slope / 120, after, atol=1e-9
        )
