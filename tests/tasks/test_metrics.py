import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as reference

from prognos.tasks import Binary, Regression, charts

rng = np.random.default_rng(0)
WEIGHTS = rng.uniform(0.2, 3, 200)


@pytest.mark.parametrize("classes", [2, 4])
def test_class_metrics_match_scikit_learn_with_weights_and_ties(classes):
    rng = np.random.default_rng(classes)
    y = rng.integers(classes, size=200)
    p = rng.integers(1, 6, (classes, 200)) + 2.0 * (y == np.arange(classes)[:, None])
    p /= p.sum(axis=0)
    scores, weighted = p[1] if classes == 2 else p.T, {"sample_weight": WEIGHTS}
    expected = {
        "auc": reference.roc_auc_score(y, scores, multi_class="ovr", **weighted),
        "log_loss": reference.log_loss(y, p.T, **weighted),
        "brier": reference.brier_score_loss(y, scores, **weighted),
        "accuracy": reference.accuracy_score(y, p.argmax(axis=0), **weighted),
        "balanced_accuracy": reference.balanced_accuracy_score(y, p.argmax(axis=0), **weighted),
    }
    measured = {name: each.measure(p, y, WEIGHTS) for name, each in Binary((0, 1)).metrics.items()}
    assert measured == pytest.approx(expected)


def test_regression_metrics_match_scikit_learn():
    y, error = np.random.default_rng(1).normal(5, 2, (2, 200))
    predicted, weighted = y + error / 9, {"sample_weight": WEIGHTS}
    expected = {
        "r2": reference.r2_score(y, predicted, **weighted),
        "rmse": reference.root_mean_squared_error(y, predicted, **weighted),
        "mae": reference.mean_absolute_error(y, predicted, **weighted),
    }
    measured = {k: m.measure(predicted[None], y, WEIGHTS) for k, m in Regression().metrics.items()}
    assert measured == pytest.approx(expected)


@pytest.mark.parametrize("metric", Binary((0, 1)).metrics.values(), ids=Binary((0, 1)).metrics)
def test_many_resamples_at_once_equal_each_alone(metric):
    rng = np.random.default_rng(2)
    y, risk, weights = rng.integers(2, size=50), rng.random(50), rng.poisson(1, (3, 2, 50)) * 1.0
    p = np.array([1 - risk, risk])
    alone = [[metric.measure(p, y, each) for each in pair] for pair in weights]
    np.testing.assert_allclose(metric.measure(p, y, weights), alone)


def test_auc_is_undefined_without_a_case():
    p = np.array([[0.2, 0.7], [0.8, 0.3]])
    assert np.isnan(
        Binary((0, 1)).metrics["auc"].measure(p, np.array([1, 0]), np.array([0.0, 1.0]))
    )


def test_wilson_intervals_match_scipy():
    expected = binomtest(7, 40).proportion_ci(method="wilson")
    assert charts.wilson(7 / 40, 40) == pytest.approx(expected, abs=1e-4)
