"""The whole choice of a model from out-of-fold scores: a shrunk Super Learner.

Each trial offers the best point on its path. The points get non-negative weights on the link
scale, pulled toward equal ones; the constant model takes what is left. The weights' sum and a
shift calibrate the result, and stay near their priors unless the data speak against that.

A *quilted* blend has a set of weights for each patch of the scores, such as early and late
follow-up, as in Survival Quilts (Lee, Zame, Alaa and van der Schaar 2019). One with
*phases* has a set, and a shift, for each stretch of a stay.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np

from prognos.arrays import Array, Floats, Ints
from prognos.search.newton import posterior_mode
from prognos.search.phases import Phases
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
SEAM = 5.0
"""The prior precision of a trial's weight in one patch, about its mean weight."""
EVIDENCE = 1.5
"""The gain in log likelihood that a doubted trial must show."""
CHOOSING_ROWS = 30_000
"""More rows would change the choice too little to pay for them."""


@dataclass(frozen=True)
class Blend:
    """Scores are `null + shift + Σ gains * (point's scores - null)`, over the trials."""

    points: Ints
    parts: Floats
    """Each trial's weight in each patch."""
    patches: Floats
    shift: Floats
    phases: Phases | None = None
    """If there are any, they are the patches, and each has a further shift in `lifts`."""
    lifts: Floats = field(default_factory=lambda: np.zeros(0))

    @property
    def weights(self) -> Floats:
        return np.asarray(self.parts.mean(axis=1))

    @property
    def gains(self) -> Floats:
        """Each trial's weight in each score; with phases, shaped `(trials, phases, width)`."""
        return self.parts[..., None] * self.patches if self.phases else self.parts @ self.patches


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
    """If given, patients are ranked only against others of their own site, batch or fold."""
    population: Floats | None = None
    """How many each row stands for in the metrics, though not in the choice of weights."""
    families: Sequence[str | None] = ()
    """Each trial's, if they are not all one. Those of None are never chosen."""
    stakes: Mapping[int, float] = field(default_factory=dict)
    """For some trials, how many others each counts as in the prior."""
    preferences: Mapping[int, Floats] = field(default_factory=dict)
    """For some trials, each point's log prior."""
    doubted: Collection[int] = ()
    """Trials that get no weight unless they each add something by themselves."""
    firm: str | None = None
    """The family whose weight stays at one."""
    quilted: bool = False
    phases: Phases | None = None
    blended: bool = True
    """If not, the best trial alone is chosen, and calibrated."""
    total: float = TOTAL

    @property
    def patches(self) -> Floats:
        count = len(self.phases) if self.phases else 1
        return self.task.patches if self.quilted else np.ones((count, self.task.width))

    @cached_property
    def eligible(self) -> Ints:
        if not self.families:
            return np.arange(len(self.paths))
        return np.flatnonzero([family is not None for family in self.families])

    def among(self, trials: Collection[int]) -> Candidates:
        """The same, where only these trials may be chosen."""
        families = self.families or [""] * len(self.paths)
        fewer = replace(self, families=[f if t in trials else None for t, f in enumerate(families)])
        vars(fewer)["_losses"] = self._losses  # They are costly, and the same.
        return fewer

    def take(self, rows: Ints) -> Candidates:
        paths = [path.take(rows, axis=-1) for path in self.paths]
        null = self.null.take(rows, axis=-1)
        sites = None if self.sites is None else self.sites[rows]
        population = None if self.population is None else self.population[rows]
        own = {"y": self.y[rows], "groups": self.groups[rows], "null": null, "paths": paths}
        phases = self.phases and self.phases.take(rows)
        return replace(self, **own, sites=sites, population=population, phases=phases)  # type: ignore[arg-type]

    def departure(self, blend: Blend) -> Floats:
        """A blend's scores less `null`."""
        total = np.zeros_like(self.null) + blend.shift[:, None].astype(self.null.dtype)
        if self.phases and blend.phases:
            total += (blend.lifts @ self.phases.shares).astype(total.dtype)
            gains = (blend.parts @ self.phases.shares).astype(total.dtype)
        else:
            gains = blend.gains[..., None].astype(total.dtype)
        for trial in np.flatnonzero(blend.weights).tolist():
            total += gains[trial] * self.paths[trial][blend.points[trial]]
        return total

    def measure(self, departure: Floats, weights: Floats, metrics: Sequence[str]) -> Floats:
        """These metrics, shaped `(metrics, ...)` for weights `(..., rows)`.

        A fold that tests more cases trains on fewer, so its intercept is lower, and pooled scores
        rank below chance. Ranks are therefore taken with one intercept for all folds.
        """
        chosen = [self.task.metrics[name] for name in metrics]
        weights = weights if self.population is None else weights * self.population
        predicted = {
            ranks: self.predictions(departure, ranks) for ranks in {m.ranks for m in chosen}
        }
        families = {(metric.measure, metric.ranks): metric for metric in chosen}
        found = {key: self._family(m, predicted[m.ranks], weights) for key, m in families.items()}
        return np.array([found[metric.measure, metric.ranks][metric.part] for metric in chosen])

    def _family(self, metric: Metric, predicted: Floats, weights: Floats) -> Floats:
        if metric.decides:
            predicted = self.task.merits(predicted)
        if self.sites is None or not metric.ranks:
            return metric.measure(predicted, self.y, weights)
        # Telling one site's patients from another's is of no use at a new site.
        parts = [(predicted[:, rows], self.y[rows], weights[..., rows]) for rows in self._site_rows]
        values = [metric.measure(*part) for part in parts]
        sizes = [
            part[2].sum(axis=-1) * np.isfinite(v) for part, v in zip(parts, values, strict=True)
        ]
        return ratio(np.nansum(np.multiply(values, sizes), axis=0), np.sum(sizes, axis=0))

    @cached_property
    def _site_rows(self) -> list[Ints]:
        sites = np.asarray(self.sites)
        return [np.flatnonzero(sites == site) for site in np.unique(sites)]

    def predictions(self, departure: Floats, pooled: bool) -> Floats:
        null = self._pooled_null if pooled else self.null
        return self.task.respond(np.add(null, departure, dtype=float))

    def uninformed(self) -> Blend:
        """The choice without any evidence: the middle of each path or the start of a search's."""
        middles = np.array([len(path) // 2 for path in self.paths], int)
        middles[list(self.stakes)] = 0
        parts = np.zeros((len(middles), len(self.patches)))
        parts[self.eligible] = self._shares(self.eligible)[:, None]
        lifts = np.zeros(len(self.phases or ()))
        return Blend(middles, parts, self.patches, np.zeros(self.task.width), self.phases, lifts)

    def joined_by_searches(self, blend: Blend) -> Blend:
        """A blend of the trials before the searches, and the searches with their prior weights."""
        prior, count = self.uninformed(), len(blend.points)
        earlier = self.among(range(count)).uninformed().weights[:count]
        kept = prior.weights[:count] / np.maximum(earlier, 1e-9)
        parts = np.vstack([blend.parts * kept[:, None], prior.parts[count:]])
        return replace(blend, points=np.append(blend.points, prior.points[count:]), parts=parts)

    def choose(self, weights: Floats, start: Blend | None = None) -> list[Blend]:
        """A blend for each row of `weights`, which sees only the rows that it gives weight to."""
        if not len(self.eligible) or not weights.any():
            return [self.uninformed()] * len(weights)
        if len(self.y) > CHOOSING_ROWS:
            rows, fewer = self._thinned
            return fewer.choose(weights[:, rows], start)
        costs = [self.costs(trial, weights) for trial in range(len(self.paths))]
        points = np.array([cost.argmin(axis=0) for cost in costs]).T
        leaders = self.eligible[np.argmin([costs[t].min(axis=0) for t in self.eligible], axis=0)]
        return [self._blend(*each, start) for each in zip(points, leaders, weights, strict=True)]

    def _blend(self, points: Ints, leader: int, weights: Floats, start: Blend | None) -> Blend:
        if not self.blended:
            return self._weigh(points, weights, np.array([leader]), None)
        trials = [
            t for t in self.eligible if t not in self.doubted or self._tells(t, points[t], weights)
        ]
        blend = self._weigh(points, weights, np.array(trials or [leader]), start)
        if self.metric == self.task.loss_metric:
            return blend
        # Weights are fitted to the loss, so by another metric one calibrated trial may do better.
        rivals = blend, self._weigh(points, weights, np.array([leader]), None)
        return min(rivals, key=lambda rival: float(self.cost(self.departure(rival), weights)))

    def _tells(self, trial: int, point: int, weights: Floats) -> bool:
        idle = float(self._idle @ weights)
        gain = self.worth * (idle - self._losses[trial][point] @ weights)
        return bool(gain > EVIDENCE * self.task.dispersion(idle / float(weights.sum())))

    @cached_property
    def _idle(self) -> Floats:
        return self.task.tempered(self.task.losses(self.base, self.y), self.y)

    def costs(self, trial: int, weights: Floats) -> Floats:
        """How bad each point on a trial's path is, under each row of `weights`."""
        losses = self._losses[trial] @ weights.T.astype(np.float32)
        if trial in self.preferences:
            unit = self.task.dispersion(float(self._losses[trial].mean(axis=1).min())) / self.worth
            losses = losses - unit * self.preferences[trial][:, None]
        if self.metric == self.task.loss_metric:
            return losses
        # The loss only breaks ties, which counts of right answers often have.
        costs = np.array([self.cost(point, weights) for point in self.paths[trial]])
        return costs + 1e-6 * losses / weights.sum(axis=1)

    @cached_property
    def _thinned(self) -> tuple[Ints, Candidates]:
        rows = np.linspace(0, len(self.y) - 1, CHOOSING_ROWS).astype(int)
        return rows, self.take(rows)

    def cost(self, departure: Floats, weights: Floats) -> Floats:
        value = self.measure(departure, weights, [self.metric])[0]
        return np.nan_to_num(-self.task.metrics[self.metric].sign * value)

    @cached_property
    def base(self) -> Floats:
        """The scores that each trial but the firm one is to add to."""
        firm = [self.paths[t][0] for t, family in enumerate(self.families) if self._is_firm(family)]
        return np.asarray(sum(firm, self.null))

    def _is_firm(self, family: str | None) -> bool:
        return family is not None and family == self.firm

    @cached_property
    def _losses(self) -> list[Floats]:
        families = self.families or [""] * len(self.paths)
        starts = (self.null if f is None or self._is_firm(f) else self.base for f in families)
        return [
            self.task.tempered(self.task.losses(start + path, self.y), self.y)
            for start, path in zip(starts, self.paths, strict=True)
        ]

    @cached_property
    def _pooled_null(self) -> Floats:
        return np.asarray(self.null.mean(axis=1, keepdims=True, dtype=float))

    def _families(self, trials: Ints) -> Ints:
        names = [str(self.families[t]) if self.families else "" for t in trials]
        return np.unique(np.array(names, str), return_inverse=True)[1]

    def _stakes(self, trials: Ints) -> Floats:
        return np.array([self.stakes.get(trial, 1.0) for trial in trials.tolist()])

    def _shares(self, trials: Ints) -> Floats:
        """Each one's prior share of its family's weight."""
        families, stakes = self._families(trials), self._stakes(trials)
        return stakes / np.bincount(families, stakes)[families]

    def _weigh(self, points: Ints, weights: Floats, trials: Ints, start: Blend | None) -> Blend:
        """The posterior mode, by Newton's method. `start` only saves steps."""
        rows = np.flatnonzero(weights)
        patches, width = self.patches, self.task.width
        count, shifts = len(trials) * len(patches), width + len(self.phases or ())
        directions = np.zeros((count + shifts, width, len(rows)), np.float32)
        by_trial = directions[:count].reshape(len(trials), len(patches), width, -1)
        for direction, trial in zip(by_trial, trials, strict=True):
            self.paths[trial][points[trial]].take(rows, axis=-1, out=direction[0])
        if self.quilted:
            by_trial[:] = by_trial[:, :1] * patches[..., None].astype(np.float32)
        elif self.phases:
            directions[count + width :] = shares = self.phases.shares[:, None, rows]
            by_trial[:] = by_trial[:, :1] * shares
        directions[count : count + width] = np.eye(width)[..., None]
        best = min(self._losses[trial][points[trial]] @ weights for trial in trials)
        evidence = self.worth / self.task.dispersion(float(best / weights.sum()))
        precision = (SHIFT if self.shifts else 1e12) * np.eye(count + shifts)
        families = self._families(trials)
        firm = tuple(bool(self.families) and self.families[t] == self.firm for t in trials)
        precision[:count, :count] = _precision(
            tuple(families.tolist()), tuple(self._stakes(trials)), firm, len(patches)
        )
        # Different parts of the table are different evidence, so each family counts in full.
        total = self.total if len(trials) > 1 and not families.any() else 1
        prior = np.append((total * self._shares(trials)).repeat(len(patches)), np.zeros(shifts))
        found = posterior_mode(
            self.task,
            self.y[rows],
            (evidence * weights[rows]).astype(np.float32),
            self.null.take(rows, axis=-1),
            directions,
            prior,
            precision,
            prior
            if start is None
            else np.r_[start.parts[trials].ravel(), start.shift, start.lifts],
            count,
        )
        parts = np.zeros((len(points), len(patches)))
        parts[trials] = found[:count].reshape(len(trials), -1)
        shift, lifts = np.split(found[count:], [width])
        return Blend(points, parts, patches, shift, self.phases, lifts)


@cache
def _precision(
    families: tuple[int, ...], stakes: tuple[float, ...], firm: tuple[bool, ...], patches: int
) -> Floats:
    """Of the weights, by trial and then by patch."""
    mean = np.full((patches, patches), 1 / patches)
    trials, kin = len(families), np.equal.outer(families, families)
    of_means = (
        EVENNESS * (np.eye(trials) / stakes - kin / (kin @ stakes))
        + SCALE * kin
        + 1e3 * np.diag(firm)
    )
    return np.kron(of_means, mean / patches) + SEAM * np.kron(
        np.eye(trials), np.eye(patches) - mean
    )
