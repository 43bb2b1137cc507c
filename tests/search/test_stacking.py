from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from prognos.search import stacking
from prognos.search.stacking import Candidates
from prognos.tasks import Binary


def candidates(rows, make_paths, metric="log_loss"):
    rng = np.random.default_rng(0)
    a, b, junk = rng.normal(size=(3, rows))
    y = (rng.random(rows) < expit(a + b)).astype(int)
    paths = [np.array(path, np.float32)[:, None] for path in make_paths(a, b, junk)]
    null = np.zeros((1, rows), np.float32)
    return Candidates(Binary((0, 1)), y, np.arange(rows), null, paths, metric)


def choose(among):
    return among.choose(np.ones((1, len(among.y))))[0]


def test_with_many_rows_the_true_weights_and_points_are_found():
    blend = choose(candidates(25_000, lambda a, b, junk: [[junk, a], [2 * b, -b], [junk], [-a]]))
    assert blend.points[:2].tolist() == [1, 0]
    assert blend.weights[0] - blend.weights[3] == pytest.approx(1, abs=0.05)
    assert blend.weights[1:3] == pytest.approx([0.5, 0], abs=0.05)
    assert (blend.weights >= 0).all()


def test_the_weights_are_the_optimum_that_a_general_solver_finds():
    among = candidates(400, lambda a, b, junk: [[a], [b + junk], [-3 * a], [a + b]])
    scores, blend = np.array(among.paths, float)[:, 0, 0], choose(among)

    def cost(at):
        weights, shift = at[:4], at[4]
        score = weights @ scores + shift
        loss = np.logaddexp(0, score).sum() - score @ among.y
        uneven = stacking.EVENNESS * 4 * weights.var()
        return (
            loss
            + (
                uneven
                + stacking.SCALE * (weights.sum() - stacking.TOTAL) ** 2
                + stacking.SHIFT * shift**2
            )
            / 2
        )

    best = minimize(cost, np.zeros(5), bounds=[(0, None)] * 4 + [(None, None)], tol=1e-12).x
    np.testing.assert_allclose([*blend.weights, *blend.shift], best, atol=0.01)


def test_calibration_mends_scores_that_are_too_bold_and_too_high():
    blend = choose(candidates(20_000, lambda a, b, junk: [[2 * (a + b) + 1]]))
    assert blend.weights[0] == pytest.approx(0.5, abs=0.03)
    assert blend.shift[0] == pytest.approx(-0.5, abs=0.05)


def test_rows_without_weight_have_no_say():
    among = candidates(300, lambda a, b, junk: [[a, junk], [b, a]])
    weights = np.arange(300)[None] % 2.0
    (before,) = among.choose(weights)
    flipped = replace(among, y=np.where(weights[0], among.y, 1 - among.y))
    np.testing.assert_array_equal(flipped.choose(weights)[0].weights, before.weights)


def test_the_metric_decides_which_point_is_best():
    def paths(a, b, junk):
        return [[0.01 * (a + b), a]]

    assert choose(candidates(2000, paths)).points[0] == 1
    assert choose(candidates(2000, paths, "auc")).points[0] == 0


def test_differing_intercepts_do_not_rank_below_chance():
    y = np.arange(20) % 2
    leave_one_out = np.log((10 - y) / (9 + y))[None].astype(np.float32)
    among = Candidates(Binary((0, 1)), y, np.arange(20), leave_one_out, [], "auc")
    assert among.measure(np.zeros((1, 20)), np.ones(20), ["auc"]) == [0.5]
