"""Where a search's pipelines are fitted: beside the cohort, and a shelf of fitted first steps."""

from dataclasses import dataclass, field, replace

import numpy as np

from prognos.cohort import Cohort
from prognos.model.forms import Chain
from prognos.search.pipeline import Fitted
from prognos.search.shelf import Shelf
from prognos.search.trials import Attempt, Unit, run_units

ROOM = 400 << 20


@dataclass(frozen=True)
class Probe:
    unit: Unit
    keep: bool = False
    """Whether the fitted forms are wanted, and not only their scores."""


@dataclass(frozen=True)
class Bench:
    cohort: Cohort
    shelf: Shelf = field(default_factory=lambda: Shelf(ROOM))

    def __reduce__(self) -> tuple[type, tuple[Cohort]]:
        """Each process has a shelf of its own."""
        return Bench, (self.cohort,)

    def __call__(self, probe: Probe) -> list[Attempt]:
        (attempts,) = run_units(self.cohort, [probe.unit], None if probe.keep else self.shelf)
        if probe.keep:
            return attempts
        return [replace(each, fitted=None, merit=self._merit(each)) for each in attempts]

    def _merit(self, attempt: Attempt) -> float:
        """The objective's mean over the columns, by how much the middle of the path reads each."""
        merits, fitted = self.cohort.about.merits, attempt.fitted
        if merits is None or not isinstance(fitted, Fitted) or attempt.scores is None:
            return 0.0
        forms = *(form for _, form in fitted.prefix), fitted.path.form(len(attempt.scores) // 2)
        reliance = Chain(forms).reliance(np.ones(self.cohort.task.width))
        return float(reliance @ merits / (reliance.sum() + 1e-30))
