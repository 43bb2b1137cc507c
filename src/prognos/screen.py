"""What a pass over the genotypes found in one fold's training rows, for its learners to use."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prognos.arrays import Floats, Ints, Mask
from prognos.blocks.genome import Genome
from prognos.executor import Bulky
from prognos.model.forms import Chain, Form, Linear, Sum
from prognos.model.genetic_forms import Polygenic

HERITABILITIES = np.array([0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.75])
STRONGEST = 3000


@dataclass(frozen=True)
class Ancestry:
    variants: Ints
    loadings: Floats
    """Components by variants, for centred dosages."""
    scores: Floats
    """Rows by components."""


@dataclass(frozen=True)
class Background:
    """The model of the table's predictors and ancestry, and what it leaves to the variants.

    Vectors over the rows are multiplied by `root`, the square root of their weights.
    """

    rows: Ints
    groups: Ints
    root: Floats
    width: int
    """Of the table."""
    covariates: Form
    """From the table to the design's first columns. Ancestry follows them."""
    ancestry: Ancestry
    coefficients: Floats
    """Of just the covariates and ancestry: outputs by the design's columns, then the intercept."""
    offsets: Floats
    """The whole model's scores less the constant model's."""
    basis: Floats
    """Orthonormal columns that span the design, the intercept and any batches."""
    from_basis: Floats
    """Turns weights of the basis into `coefficients`."""
    residuals: Floats
    """A Newton step for each output and row: on the scale of the scores, and beyond the basis."""
    variances: Floats
    """Of each row's outcome, as shares of their mean."""


@dataclass(frozen=True)
class Term:
    """An interaction between variants, or between one and a column of the table."""

    variants: tuple[int, ...]
    environment: int | None
    log_p: float
    """The natural logarithm of its p-value, corrected for all that were tried."""


@dataclass(frozen=True)
class Screen(Bulky):
    """Weights and slopes are for centred dosages, less what the background explains of them."""

    genome: Genome
    background: Background
    explained: Floats
    """Each variant's products with the basis."""
    sums: Floats
    """Its products with the residuals."""
    squares: Floats
    dominance: Floats
    """The chi-squared of its heterozygotes' departure from the additive."""
    polygenic: tuple[Floats, ...] = ()
    """GBLUP's weights at each of `HERITABILITIES`; and then those of a reweighted one."""
    terms: tuple[Term, ...] = ()

    @cached_property
    def strength(self) -> Floats:
        """Each variant's chi-squared, summed over the outputs."""
        noise = np.square(self.background.residuals).mean(axis=1, keepdims=True) + 1e-12
        return np.asarray((np.square(self.sums) / noise).sum(axis=0) / self.squares)

    @cached_property
    def people(self) -> tuple[Ints, Ints]:
        """Who the rows are, and which of them each row is."""
        return np.unique(self.genome.people[self.background.rows], return_inverse=True)

    def by_person(self, residuals: Floats) -> Floats:
        """Weighted sums, since it is people whose genotypes are independent draws, and not rows."""
        return np.bincount(self.people[1], residuals * self.background.root).astype(float)

    def leading(self, most: int) -> Ints:
        """The table's columns of the variants that say most, alone or in an interaction."""
        interacting = [variant for term in self.terms[:8] for variant in term.variants]
        both = self.strength + np.maximum(self.dominance - 2 * len(self.sums), 0)
        chosen = dict.fromkeys([*interacting, *np.argsort(-both, kind="stable")[:most].tolist()])
        return self.genome.columns[list(chosen)[:most]]

    @cached_property
    def strongest(self) -> tuple[Ints, Floats]:
        """Some variants by falling strength, and their correlations."""
        variants, found = np.argsort(-self.strength, kind="stable")[:STRONGEST], self.background
        products = -self.explained[:, variants].T @ self.explained[:, variants]
        for some in np.array_split(np.arange(len(found.rows)), 1 + len(found.rows) // 2000):
            x = self.genome.centred(variants, found.rows[some])
            x *= found.root[some]
            products += x @ x.T
        lengths = np.sqrt(self.squares[variants])
        return variants, products / lengths / lengths[:, None]

    def form(self, weights: Floats, null: Floats) -> Form:
        """`null`, plus what these weights add to the background. They are outputs by variants."""
        coefficients = -weights @ self.explained.T @ self.background.from_basis
        coefficients[:, -1] += null
        return self.with_background(weights, coefficients)

    def with_background(self, weights: Floats, coefficients: Floats) -> Form:
        """Ancestry is itself a weighted sum of variants, so it joins theirs."""
        genome, found, weights = self.genome, self.background, weights.astype(np.float32)
        own, components, bias = np.split(
            coefficients.astype(np.float32), [-1 - len(found.ancestry.loadings), -1], axis=1
        )
        weights[:, found.ancestry.variants] += components @ found.ancestry.loadings
        used = np.flatnonzero(weights.any(axis=0))
        # Rounded, so that the file does not count the carriers of a rare allele.
        means = genome.means[used].round(2)
        bias += weights[:, used] @ (means - genome.means[used])[:, None]
        columns = genome.columns[used].astype(np.int32)
        score = Polygenic(columns, means, weights[:, used].T.copy(), found.width)
        return Sum(
            (score, Chain((found.covariates, Linear(own.T, bias[:, 0])))), np.ones(2, np.float32)
        )


def clumped(linked: Mask) -> Ints:
    """Each variant in turn, unless it is linked to one that was kept."""
    free, kept = np.ones(len(linked), bool), []
    for variant, others in enumerate(linked):
        if free[variant]:
            kept.append(variant)
            free &= ~others
    return np.array(kept, int)
