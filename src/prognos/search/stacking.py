"""The whole choice of a model from out-of-fold scores: a shrunk Super Learner.

Each trial offers the best point on its path. The points get non-negative weights on the link
scale, pulled toward equal ones; the constant model takes what is left. The weights' sum and a
shift calibrate the result, and stay near their priors unless the data speak against that.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from prognos.arrays import Array, Floats, Ints
from prognos.tasks import Task
from prognos.tasks.metrics import Metric, ratio

EVENNESS = 30.0
"""The prior precision of each weight about the mean weight."""
TOTAL = 1.25
"""The prior mean of the weights' sum. Each trial is shrunk for noise that averaging takes out."""
SCALE = 10.0
"""The prior precision of that sum."""
SHIFT = 30.0
"""The prior precision of the shift about 0."""
CHOOSING_ROWS = 30_000
"""More rows would change the choice too little to pay for them."""
_LOWEST_SHIFT = -20.0


@dataclass(frozen=True)
class Blend:
    """Scores are `null + shift + Σ weight * (point's scores - null)`, over the trials."""

    points: Ints
    weights: Floats
    shift: Floats


@dataclass(frozen=True)
class Candidates:
    """Out-of-fold scores on some rows, from which blends are chosen."""

    task: Task
    y: Array
    groups: Ints
    null: Floats
    """The constant model's scores, which differ from fold to fold."""
    paths: Sequence[Floats]
    """Each other trial's scores less `null`, shaped `(points, width, rows)`."""
    metric: str
    worth: float = 1.0
    """What a row counts for as evidence, if rows share patients or differ in weight."""
    shifts: bool = True
    """Whether to calibrate the level too. Across sites or periods, no shift carries over."""
    sites: Ints | None = None
    """If given, patients are ranked only against others of their own site."""

    def take(self, rows: Ints) -> "Candidates":
        paths = [path.take(rows, axis=-1) for path in self.paths]
        null = self.null.take(rows, axis=-1)
        sites = None if self.sites is None else self.sites[rows]
        y, groups = self.y[rows], self.groups[rows]
        return replace(self, y=y, groups=groups, null=null, paths=paths, sites=sites)

    def departure(self, blend: Blend) -> Floats:
        """A blend's scores less `null`."""
        total = np.zeros_like(self.null) + blend.shift[:, None].astype(self.null.dtype)
        for trial in np.flatnonzero(blend.weights).tolist():
            total += float(blend.weights[trial]) * self.paths[trial][blend.points[trial]]
        return total

    def measure(self, departure: Floats, weights: Floats, metrics: Sequence[str]) -> Floats:
        """These metrics, shaped `(metrics, ...)` for weights `(..., rows)`.

        A fold that tests more cases trains on fewer, so its intercept is lower, and pooled scores
        rank below chance. Ranks are therefore taken with one intercept for all folds.
        """
        chosen = [self.task.metrics[name] for name in metrics]
        predicted = {
            ranks: self.predictions(departure, ranks) for ranks in {m.ranks for m in chosen}
        }
        return np.array([self._measure(m, predicted[m.ranks], weights) for m in chosen])

    def _measure(self, metric: Metric, predicted: Floats, weights: Floats) -> Floats:
        if metric.decides:
            predicted = self.task.merits(predicted)
        if self.sites is None or not metric.ranks:
            return metric.measure(predicted, self.y, weights)
        # Telling one site's patients from another's is of no use at a new site.
        parts = [(predicted[:, rows], self.y[rows], weights[..., rows]) for rows in self._site_rows]
        values = np.array([metric.measure(*part) for part in parts])
        sizes = np.array([part[2].sum(axis=-1) for part in parts]) * np.isfinite(values)
        return ratio(np.nansum(values * sizes, axis=0), sizes.sum(axis=0))

    @cached_property
    def _site_rows(self) -> list[Ints]:
        sites = np.asarray(self.sites)
        return [np.flatnonzero(sites == site) for site in np.unique(sites)]

    def predictions(self, departure: Floats, pooled: bool) -> Floats:
        null = self._pooled_null if pooled else self.null
        return self.task.respond(np.add(null, departure, dtype=float))

    def uninformed(self) -> Blend:
        """The choice without any evidence: the middle of each path, equally."""
        middles = np.array([len(path) // 2 for path in self.paths], int)
        return Blend(
            middles, np.ones(len(middles)) / max(len(middles), 1), np.zeros(self.task.width)
        )

    def choose(self, weights: Floats, start: Blend | None = None) -> list[Blend]:
        """A blend for each row of `weights`, which sees only the rows that it gives weight to."""
        if not self.paths or not weights.any():
            return [self.uninformed()] * len(weights)
        if len(self.y) > CHOOSING_ROWS:
            rows, fewer = self._thinned
            return fewer.choose(weights[:, rows], start)
        costs = [self.costs(trial, weights) for trial in range(len(self.paths))]
        points = np.array([cost.argmin(axis=0) for cost in costs]).T
        leaders = np.array([cost.min(axis=0) for cost in costs]).argmin(axis=0)
        return [self._blend(*each, start) for each in zip(points, leaders, weights, strict=True)]

    def _blend(self, points: Ints, leader: int, weights: Floats, start: Blend | None) -> Blend:
        blend = self._weigh(points, weights, np.arange(len(points)), start)
        if self.metric == self.task.loss_metric:
            return blend
        # Weights are fitted to the loss, so by another metric one calibrated trial may do better.
        rivals = blend, self._weigh(points, weights, np.array([leader]), None)
        return min(rivals, key=lambda rival: float(self._cost(self.departure(rival), weights)))

    def costs(self, trial: int, weights: Floats) -> Floats:
        """How bad each point on a trial's path is, under each row of `weights`."""
        losses = self._losses[trial] @ weights.T.astype(np.float32)
        if self.metric == self.task.loss_metric:
            return losses
        # The loss only breaks ties, which counts of right answers often have.
        costs = np.array([self._cost(point, weights) for point in self.paths[trial]])
        return costs + 1e-6 * losses / weights.sum(axis=1)

    @cached_property
    def _thinned(self) -> tuple[Ints, "Candidates"]:
        rows = np.linspace(0, len(self.y) - 1, CHOOSING_ROWS).astype(int)
        return rows, self.take(rows)

    def _cost(self, departure: Floats, weights: Floats) -> Floats:
        value = self.measure(departure, weights, [self.metric])[0]
        return np.nan_to_num(-self.task.metrics[self.metric].sign * value)

    @cached_property
    def _losses(self) -> list[Floats]:
        return [
            self.task.tempered(self.task.losses(self.null + path, self.y), self.y)
            for path in self.paths
        ]

    @cached_property
    def _pooled_null(self) -> Floats:
        return np.asarray(self.null.mean(axis=1, keepdims=True, dtype=float))

    def _weigh(self, points: Ints, weights: Floats, trials: Ints, start: Blend | None) -> Blend:
        """The posterior mode, by Newton's method. `start` only saves steps."""
        rows = np.flatnonzero(weights)
        count, width = len(trials), self.task.width
        directions = np.zeros((count + width, width, len(rows)), np.float32)
        for direction, trial in zip(directions, trials, strict=False):
            self.paths[trial][points[trial]].take(rows, axis=-1, out=direction)
        directions[count:] = np.eye(width)[..., None]
        best = min(self._losses[trial][points[trial]] @ weights for trial in trials)
        evidence = self.worth / self.task.dispersion(float(best / weights.sum()))
        precision = (SHIFT if self.shifts else 1e12) * np.eye(count + width)
        precision[:count, :count] = EVENNESS * (np.eye(count) - 1 / count) + SCALE
        prior = np.append(np.full(count, TOTAL / count), np.zeros(width))
        found = _newton(
            self.task,
            self.y[rows],
            (evidence * weights[rows]).astype(np.float32),
            self.null.take(rows, axis=-1),
            directions,
            prior,
            precision,
            prior if start is None else np.append(start.weights, start.shift),
        )
        spread = np.bincount(trials, found[:count], len(points)).astype(float)
        return Blend(points, spread, found[count:])


def _newton(
    task: Task,
    y: Array,
    weights: Floats,
    null: Floats,
    directions: Floats,
    prior: Floats,
    precision: Floats,
    at: Floats,
) -> Floats:
    flat = directions.reshape(len(directions), -1)
    floor = np.append(np.zeros(len(flat) - task.width), np.full(task.width, _LOWEST_SHIFT))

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
