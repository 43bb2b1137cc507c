"""Signatures that no other beats at once in accuracy, smallness and the user's own score."""

from dataclasses import dataclass, replace

import numpy as np

from prognos.assess.evidence import Evidence
from prognos.blocks.table import TABLE
from prognos.discovery.markers import Chooser
from prognos.discovery.sizes import Curve
from prognos.executor import Executor
from prognos.search.folds import Fold


@dataclass(frozen=True)
class Point:
    markers: list[str]
    merit: float
    """Their mean score."""
    value: float
    """Of the headline metric, less the optimism of choosing among signatures of this size."""
    method: str
    size: int
    optimism: float


def pareto_front(curve: Curve, evidence: Evidence, whole: Fold, executor: Executor) -> list[Point]:
    """The smallest come first. Users pick one by its place, counted from 1."""
    cohort = evidence.cohort
    merits = dict(
        zip(cohort.blocks[TABLE].names, np.asarray(cohort.about.merits).tolist(), strict=True)
    )
    first = Chooser.of(cohort, curve.pipelines[0], evidence.seed, whole)
    choosers = [replace(first, pipeline=pipeline) for pipeline in curve.pipelines]
    points: dict[frozenset[str], Point] = {}
    for chooser, order, values in zip(
        choosers, executor.map(Chooser.ordered, choosers), curve.values, strict=True
    ):
        for place, size in enumerate(curve.sizes):
            names, optimism = chooser.names(chooser.head(order, size)), curve.optimism(place)
            merit = float(np.mean([merits[name] for name in names]))
            # Methods that agree on a signature are not each a chance for it to score well.
            points.setdefault(
                frozenset(names),
                Point(
                    names,
                    merit,
                    float(values[place]) - optimism,
                    chooser.pipeline.name,
                    size,
                    optimism,
                ),
            )
    found = sorted(points.values(), key=lambda point: (len(point.markers), -point.merit))
    aims = np.array([(point.value, -len(point.markers), point.merit) for point in found])
    beaten = ((aims >= own).all(axis=1) & (aims > own).any(axis=1) for own in aims)
    return [point for point, by in zip(found, beaten, strict=True) if not by.any()]
