"""What a genome-wide study found: the loci, and the interactions."""

from dataclasses import dataclass, replace
from math import comb
from typing import Any

import numpy as np
from scipy.special import chdtri

from prognos.arrays import Array, Floats, Ints
from prognos.clock import Deadline
from prognos.cohort import Cohort
from prognos.engine import Result
from prognos.executor import Executor
from prognos.genetics.association import Associations, associations
from prognos.genetics.interactions import Found, distinct, interactions
from prognos.genetics.screening import MOST_TERMS, variant_sets
from prognos.genetics.stream import Stream
from prognos.screen import HERITABILITIES, Screen, Term, clumped
from prognos.search.pipeline import generator
from prognos.search.portfolio import GBLUP

ERROR_RATE, MOST_LOCI, MOST_CLUMPED = 0.05, 100, 3000
WIDER = 4
"""How many times a fold's work the scan for the report may take."""
AMONG_RELATIVES = 0.3
"""The least heritability that tests allow for where nearly all are related."""


@dataclass(frozen=True)
class Loci:
    cohort: Cohort
    screen: Screen
    heritability: float
    tests: Associations
    scan: Found

    @classmethod
    def of(
        cls, cohort: Cohort, result: Result, executor: Executor, deadline: Deadline
    ) -> Loci | None:
        if (screen := result.ledger.whole.screen) is None:
            return None
        rng, genome = generator(result.plan.seed, "loci"), screen.genome
        share = max(_heritability(cohort, result), AMONG_RELATIVES * genome.related)
        tests = associations(
            Stream(genome, executor, deadline), screen, share, not cohort.task.risky, rng
        )
        work = WIDER * result.plan.scan
        scan = interactions(screen, tests.tiltings, variant_sets(cohort), work, rng, deadline)
        moderated = [term for term in screen.terms if term.environment is not None]
        terms = [term for term in scan.terms + moderated if term.log_p <= np.log(ERROR_RATE)]
        return cls(
            cohort,
            screen,
            share,
            tests,
            replace(scan, terms=[*distinct(screen, terms, MOST_TERMS)]),
        )

    @property
    def threshold(self) -> float:
        """Half the error rate is left for interactions."""
        return ERROR_RATE / 2 / len(self.tests.z)

    def columns_of(self, term: Term) -> Ints:
        columns = self.screen.genome.columns[list(term.variants)]
        return columns if term.environment is None else np.append(columns, term.environment)

    def table(self) -> dict[str, Array]:
        """A row for each variant. An allele's effect is beside no polygenic score."""
        genome, task, tests = self.screen.genome, self.cohort.task, self.tests
        slopes = (
            np.take_along_axis(self.screen.sums, tests.outputs[None], 0)[0] / self.screen.squares
        )
        return {
            "name": np.array(genome.variants.ids, object),
            "gene": np.array(genome.genes or [""] * len(slopes), object),
            "chromosome": np.array(genome.variants.chromosomes, object),
            "position": genome.variants.positions,
            "allele": np.array(genome.variants.counted, object),
            "other_allele": np.array(genome.variants.other, object),
            "frequency": (genome.means.astype(float) / 2).round(3),
            "output": np.array(task.leading, object)[tests.outputs],
            "effect": slopes if task.risky else task.effects(slopes),
            "z": tests.z,
            "p_value": _chance(tests.log_p),
        }

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        genome, log_p = self.screen.genome, self.tests.log_p
        found: dict[str, Any] = {
            "interactions": [
                {
                    "features": [names[column] for column in self.columns_of(term)],
                    "genes": [genome.genes[v] for v in term.variants] if genome.genes else [],
                    "p_value": float(_chance(np.array(term.log_p))),
                }
                for term in self.scan.terms
            ]
        }
        if not genome.wide:
            return found
        significant = np.argsort(log_p, kind="stable")[: np.sum(log_p <= np.log(self.threshold))]
        table, alike = self.table(), genome.alike(significant[:MOST_CLUMPED]) > 0.1
        loci = [
            {key: np.asarray(values[significant[lead]]).item() for key, values in table.items()}
            | {"n_linked": int(alike[lead].sum()) - 1}
            for lead in clumped(alike)[:MOST_LOCI]
        ]
        found["genetics"] = {
            "n_variants": len(log_p),
            "n_components": len(self.screen.background.ancestry.loadings),
            "related": genome.related,
            "heritability": self.heritability,
            "inflation": float(chdtri(1, _chance(np.median(log_p))) / chdtri(1, 0.5)),
            "threshold": self.threshold,
            "n_significant": len(significant),
            "loci": loci,
            "scan": {
                "pairs": self.scan.pairs,
                "of": comb(len(log_p), 2),
                "variants": self.scan.among,
                "linked": self.scan.linked,
            },
        }
        return found


def _chance(log_p: Any) -> Floats:
    return np.asarray(np.exp(np.clip(log_p, -690, 0)))


def _heritability(cohort: Cohort, result: Result) -> float:
    """That of the best GBLUP, or 0 if it did not clearly predict."""
    among, weights = result.candidates, cohort.weights[result.ledger.rows]
    for trial, each in enumerate(result.ledger.done[1:]):
        if each.pipeline.name == GBLUP:
            losses = among.task.losses(among.null + among.paths[trial], among.y) @ weights
            idle = float(among.task.losses(among.null, among.y) @ weights)
            if idle - losses.min() > 2 * among.task.dispersion(float(idle / weights.sum())):
                return float(HERITABILITIES[losses.argmin()])
    return 0.0
