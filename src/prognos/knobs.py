"""Settings that a search may turn, and the size of a job. A knob is declared with its field."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from prognos.arrays import Grid
from prognos.errors import InputError


@dataclass(frozen=True)
class Range:
    """Numbers from `low` to `high`. They are whole if both ends are.

    >>> Range(1, 100, log=True).value(0.5), Range(0.0, 1.0).place(0.25)
    (10, 0.25)
    """

    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        if not self.low < self.high or (self.log and self.low <= 0):
            raise InputError(f"{self} must rise, and start above zero if it is logarithmic.")

    def value(self, place: float) -> float:
        """What lies this far along, from 0 to 1, to a few digits."""
        low, high = map(self._scaled, (self.low, self.high))
        exact = (math.exp if self.log else float)(low + place * (high - low))
        whole = isinstance(self.low, int) and isinstance(self.high, int)
        return min(max(round(exact) if whole else float(f"{exact:.3g}"), self.low), self.high)

    def place(self, value: Any) -> float:
        if not isinstance(value, int | float):
            return 0.5
        low, high = map(self._scaled, (self.low, self.high))
        return (self._scaled(min(max(value, self.low), self.high)) - low) / (high - low)

    def _scaled(self, value: float) -> float:
        return math.log(value) if self.log else value


@dataclass(frozen=True)
class Choice:
    """Each option has an equal stretch of the way from 0 to 1."""

    options: tuple[Any, ...]

    def value(self, place: float) -> Any:
        return self.options[min(int(place * len(self.options)), len(self.options) - 1)]

    def place(self, value: Any) -> float:
        """That of the first option, if the value is none of them."""
        return ((self.options.index(value) if value in self.options else 0) + 0.5) / len(
            self.options
        )


@dataclass(frozen=True)
class Knob:
    among: Range | Choice
    when: Mapping[str, Any] = field(default_factory=dict)
    """The value that one other setting must have, for this one to matter."""

    @classmethod
    def of(cls, among: Range | Sequence[Any], **when: Any) -> Knob:
        return cls(among if isinstance(among, Range) else Choice(tuple(among)), when)


def knob[Value](default: Value, among: Range | Sequence[Any], **when: Any) -> Value:
    """A field with this default, which a search may set to any of `among`."""
    return field(default=default, metadata={"knob": Knob.of(among, **when)})


def knobs_of(kind: Any) -> dict[str, Knob]:
    return {each.name: each.metadata["knob"] for each in fields(kind) if each.metadata}


@dataclass(frozen=True)
class Size:
    """What a step or a learner is given. Costs are modelled from it, in rough seconds of a core."""

    rows: int
    columns: int
    scores: int
    grid: Grid | None = None

    @property
    def cells(self) -> int:
        return self.rows * self.columns
