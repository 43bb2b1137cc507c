"""What a study of many features adds to the summary: signatures, sets, and each file's worth."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from prognos.assess.evidence import Evidence
from prognos.assess.intervals import Estimate
from prognos.clock import Deadline
from prognos.discovery.front import Point, pareto_front
from prognos.discovery.markers import Chooser, equivalent_signatures, markers
from prognos.discovery.sets import enrichment, ranked_sets
from prognos.discovery.sizes import Curve, size_curve
from prognos.engine import Result
from prognos.executor import Executor
from prognos.learners.nested import Nested
from prognos.search.pipeline import Pipeline
from prognos.search.portfolio import BEST_SET, COVARIATES


@dataclass(frozen=True)
class Discovery:
    full: Result
    """The unrestricted search, which is the model unless that is to be a signature or printable."""
    evidence: Evidence

    @cached_property
    def curve(self) -> Curve | None:
        return size_curve(self.full, self.evidence)

    def front(self, executor: Executor) -> list[Point]:
        if self.evidence.cohort.about.merits is None or not self.curve:
            return []
        return pareto_front(self.curve, self.evidence, self.full.ledger.whole, executor)

    def summary(self, delivered: Result, executor: Executor, deadline: Deadline) -> dict[str, Any]:
        found = self._signature(delivered, executor, deadline) | self._sets() | self._parts()
        if front := self.front(executor):
            found["front"] = [
                {"pick": place, **asdict(point)} for place, point in enumerate(front, start=1)
            ]
        return found

    def _beats_chance(self, estimate: Estimate, result: Result) -> bool:
        """With covariates, it must beat them."""
        key, metric = next(iter(self.evidence.task.metrics.items()))
        if COVARIATES in result.assessment.gains:
            return (result.assessment.gains[COVARIATES][key].low or 0) > 0
        return estimate.low is not None and estimate.low > (metric.chance or 0)

    def _signature(
        self, delivered: Result, executor: Executor, deadline: Deadline
    ) -> dict[str, Any]:
        curve, own = self.curve, _delivered_signature(delivered)
        if not (curve or own):
            return {}
        found: dict[str, Any] = {
            "is_model": bool(own),
            "adequate": None,
            "shortfall": None,
            "sizes": [],
            "markers": [],
        }
        if curve:
            each = zip(curve.sizes, curve.best, curve.estimates, strict=True)
            found["sizes"] = [
                {"size": size, "method": curve.pipelines[best].name, **asdict(e)}
                for size, best, e in each
            ]
        if own:
            (pipeline, size), estimate = own, next(iter(delivered.assessment.model.values()))
        elif curve:
            pipeline, size, estimate = (
                curve.pipelines[curve.best[curve.chosen]],
                curve.sizes[curve.chosen],
                curve.estimate,
            )
            found |= {"adequate": curve.adequate, "shortfall": asdict(curve.shortfall)}
        found |= {"method": pipeline.name, "estimate": asdict(estimate)}
        if not self._beats_chance(estimate, delivered):
            return {"signatures": [], "signature": found}
        chooser = Chooser.of(
            self.evidence.cohort, pipeline, self.evidence.seed, delivered.ledger.whole
        )
        chosen = markers(chooser, size, executor, deadline)
        return {
            "signatures": equivalent_signatures(chosen),
            "signature": found | {"markers": list(map(asdict, chosen))},
        }

    def _sets(self) -> dict[str, Any]:
        evidence = self.evidence
        pipeline = next(
            (t.pipeline for t in self.full.ledger.done if t.pipeline.name == BEST_SET), None
        )
        if pipeline is None:
            return {}
        sample = Chooser.of(evidence.cohort, pipeline, evidence.seed, self.full.ledger.whole).sample
        ranked, significant = ranked_sets(sample, evidence.table.names, evidence.seed)
        # Correlated features crowd into the same sets by chance, in a model of nothing too.
        telling = self._beats_chance(next(iter(self.full.assessment.model.values())), self.full)
        return {
            "feature_sets": {
                "n_sets": len(evidence.cohort.about.sets),
                "n_significant": significant,
                "best_alone": {
                    k: asdict(e) for k, e in self.full.assessment.baselines[BEST_SET].items()
                },
                "ranked": list(map(asdict, ranked)),
                "enriched": list(map(asdict, enrichment(sample, evidence.table.names)))
                if telling
                else [],
            }
        }

    def _parts(self) -> dict[str, Any]:
        assessment, key = self.full.assessment, next(iter(self.evidence.task.metrics))
        blocks = [
            {
                "name": name,
                "n_features": len(part.columns),
                "assay": part.assay,
                "alone": asdict(assessment.baselines[f"only {name}"][key]),
                "gain": asdict(assessment.gains[f"without {name}"][key]),
            }
            for name, part in self.evidence.cohort.about.parts.items()
            if f"only {name}" in assessment.baselines
        ]
        return {"blocks": blocks} if blocks else {}


def _delivered_signature(result: Result) -> tuple[Pipeline, int] | None:
    for trial, weight, point in zip(
        result.ledger.done[1:], result.blend.weights, result.blend.points, strict=True
    ):
        if weight and not result.plan.blended and isinstance(trial.pipeline.learner, Nested):
            return trial.pipeline, trial.pipeline.learner.sizes[point]
    return None
