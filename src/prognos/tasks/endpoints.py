"""What arms are compared by."""

from collections.abc import Callable
from dataclasses import dataclass

from prognos.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Endpoint:
    """A number for each patient, whose expected value is linear in a task's predictions."""

    label: str
    """As in "the risk of the event by 12 months"."""
    reading: Floats
    """The weight of each row of the predictions."""
    observed: Floats
    known: Floats
    """How many of its arm each row stands for, which is none if it was censored."""
    risk: bool
    bias: float = 0.0
    individual: bool = True
    """Whether each patient's effect on it is modelled too."""
    harmful: bool = False
    """Whether less is better, unless the user says."""
    reached: Mask | None = None
    """Where some are censored: who was followed to the horizon."""
    apart: Callable[[Ints, Floats], Floats] | None = None
    """And what `known` is among some rows by themselves, given their weights."""
