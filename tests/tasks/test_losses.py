import numpy as np
import pytest
from cohorts import sample_of


@pytest.fixture
def point(task):
    sample, rng = sample_of(task, 60), np.random.default_rng(0)
    scores, direction = rng.normal(size=(2, sample.task.width, 60))
    return sample.task, sample.y, rng.uniform(0.5, 2, 60), scores, direction


def test_the_gradient_is_the_slope_of_the_loss(point):
    task, y, weights, scores, direction = point
    up, down = (task.losses(scores + h * direction, y) @ weights for h in (1e-5, -1e-5))
    slope = (task.expand(scores, y, weights).gradient * direction).sum()
    assert slope == pytest.approx((up - down) / 2e-5, rel=1e-5)


def test_the_hessian_is_the_slope_of_the_gradient(point):
    task, y, weights, scores, direction = point
    up, down = (task.expand(scores + h * direction, y, weights).gradient for h in (1e-5, -1e-5))
    product = task.expand(scores, y, weights).times(direction)
    np.testing.assert_allclose(product, (up - down) / 2e-5, atol=1e-6)


def test_the_null_scores_minimise_the_loss(untimed):
    sample, weights = sample_of(untimed, 60), np.random.default_rng(0).uniform(0.5, 2, 60)
    task, y = sample.task, sample.y
    null = np.repeat(task.null(y, weights)[:, None], len(y), axis=1)
    np.testing.assert_allclose(task.expand(null, y, weights).gradient.sum(axis=1), 0, atol=1e-6)


def test_extreme_scores_give_finite_results(point):
    task, y, weights, scores, _ = point
    scores = (1e4 * scores).astype(np.float32)
    assert np.isfinite(task.losses(scores, y)).all()
    assert np.isfinite(task.respond(scores)).all()
    assert np.isfinite(task.expand(scores, y, weights).gradient).all()
