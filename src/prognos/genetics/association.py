"""Each variant's score test, beside the covariates and the other chromosomes' polygenic score.

It is the mixed model's, with one ratio of variances for most variants, as in GRAMMAR-Gamma and
BOLT-LMM. That ratio compares a few real variants with shuffled ones, so for strangers it is one.
Among relatives, each leading variant gets its own.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, Ints
from prognos.clock import Deadline
from prognos.genetics.polygenic import even, solved
from prognos.genetics.stream import Stream
from prognos.genetics.tilting import Tilting
from prognos.screen import Screen, clumped

PROBES, MOST_GROUPS, MOST_LEADING, MOST_CLUMPED = 12, 24, 50, 1000


@dataclass(frozen=True)
class Associations:
    z: Floats
    """Of each variant's strongest output."""
    outputs: Ints
    log_p: Floats
    tiltings: list[Tilting]
    """Of what the polygenic model leaves of each output."""


@dataclass(frozen=True)
class MixedModel:
    stream: Stream
    screen: Screen
    heritability: float

    @cached_property
    def groups(self) -> Ints:
        return self.screen.genome.chromosomes % MOST_GROUPS

    def left_over(self, vectors: Floats, left_out: Ints) -> Floats:
        """Each vector less its polygenic fit without one group, unless there is only one."""
        if not self.heritability:
            return vectors
        penalty, found = np.array([1 / self.heritability - 1]), self.screen.background
        variances = even(self.stream) * ((left_out[:, None] != self.groups) | ~self.groups.any())
        owners = [found] * len(vectors)
        duals = solved(self.stream, owners, list(vectors), variances, penalty, Deadline(), 0.02)
        return np.asarray(np.vstack(duals) * penalty, np.float32)

    def adjusted(self, variants: Ints, rng: Generator | None = None) -> Floats:
        """Their dosages, shuffled if need be, less the background and with a length of one."""
        found = self.screen.background
        x = self.screen.genome.centred(variants, found.rows)
        x = (rng.permuted(x, axis=1) if rng else x) * found.root
        x -= x @ found.basis @ found.basis.T
        return np.asarray(x / (np.linalg.norm(x, axis=1, keepdims=True) + 1e-20))

    @cached_property
    def variances(self) -> Floats:
        """Of the scores. A variant that is commoner where the risk is high has a larger one."""
        found = self.screen.background
        weights = np.vstack([np.ones_like(found.root), found.variances]) * found.root**2
        plain, *weighted = self.stream.squares(self.stream.padded([found.rows], [weights]))
        return np.asarray(self.screen.squares * np.maximum(weighted / (plain + 1e-9), 1))

    def design_effect(self, residuals: Floats, rng: Generator) -> float:
        """How much more scores vary when rows share a person or family, or differ in weight."""
        found = self.screen.background
        if found.groups.max() + 1 == len(found.rows) and not np.ptp(found.root):
            return 1.0
        x = self.adjusted(rng.integers(len(self.groups), size=20 * PROBES))
        each = (
            np.bincount(found.groups, own * r / (r.std() + 1e-30)) for own in x for r in residuals
        )
        return max(float(np.mean([sums @ sums for sums in each])), 1.0)

    def scores(self, residuals: Floats) -> Floats:
        """Outputs by variants, from residuals shaped `(groups, outputs, rows)`."""
        found, groups = self.screen.background, self.groups
        vectors = residuals.reshape(-1, len(found.rows)) * found.root
        every = self.stream.products(self.stream.padded([found.rows], [vectors]))
        products = every.reshape(*residuals.shape[:2], -1)[groups, :, np.arange(len(groups))].T
        noise = np.square(residuals).sum(axis=2) / (len(found.rows) - found.basis.shape[1]) + 1e-30
        return np.asarray(products / np.sqrt(noise[groups].T * self.variances))


def associations(
    stream: Stream, screen: Screen, heritability: float, quantity: bool, rng: Generator
) -> Associations:
    model, outcome = MixedModel(stream, screen, heritability), screen.background.residuals
    groups, probed = model.groups, rng.integers(len(screen.squares), size=PROBES)
    probes, count = (
        np.vstack([model.adjusted(probed), model.adjusted(probed, rng)]),
        groups.max() + 1,
    )
    left_out = np.append(np.arange(count).repeat(len(outcome)), np.tile(groups[probed], 2))
    left = model.left_over(np.vstack([np.tile(outcome, (count, 1)), probes]), left_out)
    residuals = left[: -len(probes)].reshape(count, *outcome.shape)
    real, shuffled = (left[-len(probes) :] * probes).sum(axis=1).reshape(2, -1).mean(axis=1) + 1e-12
    ratios, z = np.full(len(groups), real / shuffled), model.scores(residuals)
    if screen.genome.related:
        order = np.argsort(-np.abs(z).max(axis=0), kind="stable")[:MOST_CLUMPED]
        alike = screen.genome.alike(order)
        leads = clumped(alike > 0.5)[:MOST_LEADING]
        x, near = model.adjusted(order[leads]), alike[leads].max(axis=0) > 0.5
        own = (model.left_over(x, groups[order[leads]]) * x).sum(axis=1) / shuffled
        ratios[order[near]] = own[alike[leads].argmax(axis=0)[near]].clip(1e-3)
    ratios *= model.design_effect(residuals.mean(axis=0), rng)

    def tested(z: Floats, tails: Floats) -> Floats:
        each = zip(map(screen.by_person, tails), z / np.sqrt(ratios), strict=True)
        return np.array(
            [Tilting.of(r, quantity).trends(own, screen.genome.counts) for r, own in each]
        )

    # The tails are those of the outcome itself, which a polygenic score would only blur.
    logs = tested(z, outcome)
    if len(large := _large_loci(screen, logs.min(axis=0))):
        x = model.adjusted(large)
        z = model.scores(
            np.array([_beyond(r, x[groups[large] != g]) for g, r in enumerate(residuals)])
        )
        logs = tested(z, _beyond(outcome, x) if quantity else outcome)
    best, log_p = logs.argmin(axis=0), logs.min(axis=0)
    if len(logs) > 1:  # Sidak's correction, which in the tail is Bonferroni's.
        chances = -np.expm1(len(logs) * np.log1p(-np.exp(log_p).clip(1e-10, 1 - 1e-10)))
        log_p = np.where(log_p < -20, log_p + np.log(len(logs)), np.log(chances))
    tiltings = [Tilting.of(screen.by_person(each), quantity) for each in residuals.mean(axis=0)]
    return Associations(
        np.take_along_axis(z, best[None], 0)[0] / np.sqrt(ratios), best, log_p, tiltings
    )


def _large_loci(screen: Screen, log_p: Floats) -> Ints:
    """Significant ones join the score unshrunk, which takes their noise out of the other tests."""
    significant = np.count_nonzero(log_p < np.log(0.05 / len(log_p)))
    order = np.argsort(log_p, kind="stable")[: min(significant, MOST_CLUMPED)]
    most = min(MOST_LEADING, len(screen.background.rows) // 30)
    return order[clumped(screen.genome.alike(order) > 0.1)][:most]


def _beyond(vectors: Floats, x: Floats) -> Floats:
    basis = np.linalg.qr(x.T)[0]
    return vectors - vectors @ basis @ basis.T
