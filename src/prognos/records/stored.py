"""What a model remembers of how events became its rows."""

from dataclasses import dataclass, field

from prognos.arrays import Ints
from prognos.data.events.layout import Layout
from prognos.records.catalogue import Catalogue


@dataclass(frozen=True)
class Schedule:
    """Lengths of time are in seconds, unless the events' unit is not known."""

    landmark: float | str = 0.0
    """How long after the start the first prediction is made, or the column that says when."""
    every: float = 0.0
    index: str = ""
    """The column with each patient's start."""
    index_codes: tuple[str, ...] = ()
    outcome_codes: tuple[str, ...] = ()
    marker: str = ""
    """The variable whose future value is the outcome."""
    horizons: tuple[float, ...] = ()
    horizon_names: tuple[str, ...] = ()

    @property
    def indexed(self) -> bool:
        return bool(self.index or self.index_codes)


@dataclass(frozen=True)
class Records:
    layout: Layout
    clock: str
    """The unit of the events' times in training."""
    schedule: Schedule
    catalogue: Catalogue
    doubled: bool = False
    """Whether the table was its own events."""
    tests: dict[str, Ints] = field(default_factory=dict)
    """The variables that each measures."""
    costs: tuple[float, ...] = ()
    worth: float = 0.0
    """The expected gain for each unit of cost at which a test is due."""
