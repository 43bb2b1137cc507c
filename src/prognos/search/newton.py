"""Non-negative weights, and a shift for each score, by Newton's method under a Gaussian prior."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from prognos.arrays import Array, Floats
from prognos.tasks import Task

LOWEST_SHIFT = -20.0


def posterior_mode(
    task: Task,
    y: Array,
    weights: Floats,
    null: Floats,
    directions: Floats,
    prior: Floats,
    precision: Floats,
    at: Floats,
    count: int,
) -> Floats:
    """The first `count` directions have weights, and the rest have shifts."""
    flat = directions.reshape(len(directions), -1)
    floor = np.where(np.arange(len(flat)) < count, 0, LOWEST_SHIFT)

    def evaluate(at: Floats) -> tuple[Floats, Floats, float]:
        """The scores, how much each row pulls on them, and the penalised loss."""
        scores = null + (at.astype(flat.dtype) @ flat).reshape(null.shape)
        losses = task.losses(scores, y)
        tempered = task.tempered(losses, y)
        penalty = (at - prior) @ precision @ (at - prior) / 2
        return scores, weights * np.exp(tempered - losses), float(tempered @ weights + penalty)

    scores, pull, cost = evaluate(at)
    for _ in range(20):
        around = task.expand(scores, y, pull)
        gradient = flat @ around.gradient.ravel() + precision @ (at - prior)
        hessian = around.times(directions).reshape(flat.shape) @ flat.T + precision
        # Single-precision sums can leave near-twin trials a hair short of positive definite.
        root = np.linalg.cholesky(hessian + np.diag(1e-5 * hessian.diagonal()))
        goal = root.T @ (at - floor) - solve_triangular(
            root, gradient, lower=True, check_finite=False
        )
        step = nnls(root.T, goal, maxiter=50 * len(at))[0] + floor - at
        if -gradient @ step < 0.5:  # So near, the quadratic is the loss.
            return at + step
        for _ in range(10):
            scores, pull, lowered = evaluate(at + step)
            if lowered <= cost:
                break
            step /= 2
        else:
            break
        at, cost = at + step, lowered
    return at
