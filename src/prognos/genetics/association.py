"""Each variant's score test, beside the covariates and the other chromosomes' polygenic score.

It is the mixed model's, with one ratio of variances for all variants, as in GRAMMAR-Gamma and
BOLT-LMM. That ratio compares a few real variants with shuffled ones, so for strangers it is one.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from prognos.arrays import Floats, Ints
from prognos.clock import Deadline
from prognos.genetics.polygenic import even, solved
from prognos.genetics.stream import Stream
from prognos.genetics.tilting import Tilting
from prognos.screen import Screen

PROBES, MOST_GROUPS = 12, 24


@dataclass(frozen=True)
class Associations:
    z: Floats
    """Of each variant's strongest output."""
    outputs: Ints
    log_p: Floats
    tiltings: list[Tilting]
    """Of what the polygenic model leaves of each output."""


def associations(
    stream: Stream, screen: Screen, heritability: float, quantity: bool, rng: Generator
) -> Associations:
    found, groups = screen.background, np.zeros(len(screen.squares), int)
    residuals, products, ratio = found.residuals[None], screen.sums, 1.0
    if heritability:
        groups = screen.genome.chromosomes % MOST_GROUPS
        residuals, ratio = _left_over(stream, screen, groups, 1 / heritability - 1, rng)
        vectors = residuals.reshape(-1, len(found.rows)) * found.root
        every = stream.products(stream.padded([found.rows], [vectors]))
        products = every.reshape(*residuals.shape[:2], -1)[groups, :, np.arange(len(groups))].T
    noise = np.square(residuals).sum(axis=2) / (len(found.rows) - found.basis.shape[1]) + 1e-30
    z = products / np.sqrt(ratio * noise[groups].T * screen.squares)
    tiltings = [Tilting.of(each, quantity) for each in residuals.mean(axis=0)]
    # The tails are those of the outcome itself, which a fitted score would only blur.
    logs = np.array(
        [
            Tilting.of(each, quantity).trends(own, screen.genome.counts)
            for each, own in zip(found.residuals, z, strict=True)
        ]
    )
    best, log_p = logs.argmin(axis=0), logs.min(axis=0)
    if len(logs) > 1:  # Sidak's correction, which in the tail is Bonferroni's.
        chances = -np.expm1(len(logs) * np.log1p(-np.exp(log_p).clip(1e-10, 1 - 1e-10)))
        log_p = np.where(log_p < -20, log_p + np.log(len(logs)), np.log(chances))
    return Associations(np.take_along_axis(z, best[None], 0)[0], best, log_p, tiltings)


def _left_over(
    stream: Stream, screen: Screen, groups: Ints, penalty: float, rng: Generator
) -> tuple[Floats, float]:
    """Residuals shaped `(groups, outputs, rows)`, and the ratio. One group is not left out."""
    found, count = screen.background, groups.max() + 1
    probed = rng.integers(len(groups), size=PROBES)
    real = screen.genome.centred(probed, found.rows)
    probes = np.vstack([real, rng.permuted(real, axis=1)]) * found.root
    probes -= probes @ found.basis @ found.basis.T
    probes /= np.linalg.norm(probes, axis=1, keepdims=True) + 1e-20
    starts = np.vstack([np.tile(found.residuals, (count, 1)), probes])
    left_out = np.append(np.arange(count).repeat(len(found.residuals)), np.tile(groups[probed], 2))
    variances = even(stream) * ((left_out[:, None] != groups) | (count == 1))
    duals = solved(
        stream,
        [found] * len(starts),
        list(starts),
        variances,
        np.array([penalty]),
        Deadline(),
        0.02,
    )
    residuals, through = np.split(np.vstack(duals) * np.float32(penalty), [-len(probes)])
    kept, shuffled = (through * probes).sum(axis=1).reshape(2, -1).sum(axis=1)
    return residuals.reshape(count, len(found.residuals), -1), float(kept / shuffled)
