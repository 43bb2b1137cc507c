"""Where a search's pipelines are fitted: beside a shelf of fitted first steps."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prognos.cohort import Cohort
from prognos.executor import Bulky, Executor
from prognos.model.forms import Chain
from prognos.search.shelf import Shelf
from prognos.search.trials import Attempt, Unit, attempted, run_units

ROOM = 400 << 20


@dataclass(frozen=True)
class Probe:
    unit: Unit
    keep: bool = False
    """Whether the fitted forms are wanted, and not only their scores."""


class Bench(Bulky):
    def __init__(self) -> None:
        self.shelf = Shelf(ROOM)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Each worker has a shelf of its own."""
        return Bench, ()

    def run(
        self, executor: Executor, cohort: Cohort, probes: Iterable[Probe]
    ) -> Iterator[list[Attempt]]:
        def attempts(probe: Probe) -> list[Attempt]:
            fitting = run_units if probe.keep else self.scored
            return attempted(executor, fitting, cohort, [probe.unit])[0]

        return executor.dispatch(attempts, probes)

    def scored(self, cohort: Cohort, units: Sequence[Unit]) -> list[list[Attempt]]:
        return [
            [replace(each, fitted=None, merit=_merit(cohort, each)) for each in own]
            for own in run_units(cohort, units, self.shelf)
        ]


def _merit(cohort: Cohort, attempt: Attempt) -> float:
    """The objective's mean over the columns, by how much the middle of the path reads each."""
    merits, fitted = cohort.about.merits, attempt.fitted
    if merits is None or fitted is None or attempt.scores is None:
        return 0.0
    forms = *(form for _, form in fitted.prefix), fitted.path.form(len(attempt.scores) // 2)
    reliance = Chain(forms).reliance(np.ones(cohort.task.width))
    return float(reliance @ merits / (reliance.sum() + 1e-30))
