"""The summaries of events that a model reads. It holds no patient's data."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from prognos.arrays import Floats, Ints
from prognos.durations import SECONDS, spelled


class Kind(IntEnum):
    """Model files store these numbers, and those of `Summary`."""

    NUMBER = 0
    CODE = 1
    FIXED = 2
    """A number that is never seen to change within a patient."""
    BIRTH = 3
    OCCASIONS = 4
    """Of a family of variables: how many records there were at each time that had any."""
    NOVELTY = 5
    """Of a family too: the first record of each of its variables."""


class Summary(IntEnum):
    LAST = 0
    FIRST = 1
    CHANGE = 2
    SINCE = 3
    LATEST = 4
    AGE = 5
    EVER = 6
    COUNT = 7
    LOWEST = 8
    HIGHEST = 9
    MEAN = 10
    SPREAD = 11
    TREND = 12
    TOTAL = 13
    ELAPSED = 14
    AHEAD = 15


COURSE, STRETCHES = len(Summary), 16
"""`COURSE + k` is a summary too: the mean in the stretch of time that has `k` others after it."""

PHRASES = {
    Kind.NUMBER: {
        Summary.LAST: "{name}, last value",
        Summary.FIRST: "{name}, first value",
        Summary.CHANGE: "{name}, change since the first value",
        Summary.SINCE: "{name}, {unit} since last measured",
        Summary.COUNT: "{name}, times measured {when}",
        Summary.LOWEST: "{name}, lowest {when}",
        Summary.HIGHEST: "{name}, highest {when}",
        Summary.MEAN: "{name}, mean {when}",
        Summary.SPREAD: "{name}, spread {when}",
        Summary.TREND: "{name}, trend {when}",
        Summary.TOTAL: "{name}, total {when}",
    },
    Kind.CODE: {
        Summary.EVER: "{name}",
        Summary.SINCE: "{name}, {unit} since last recorded",
        Summary.LATEST: "{name}, at the last record",
        Summary.COUNT: "{name}, times recorded {when}",
    },
    Kind.FIXED: {Summary.LAST: "{name}"},
    Kind.BIRTH: {Summary.AGE: "age"},
    Kind.OCCASIONS: {
        Summary.SINCE: "{name}, {unit} since the last",
        Summary.COUNT: "{name}, occasions {when}",
        Summary.TOTAL: "{name}, number {when}",
        Summary.MEAN: "{name}, mean number on one occasion {when}",
        Summary.HIGHEST: "{name}, most on one occasion {when}",
    },
    Kind.NOVELTY: {Summary.COUNT: "{name}, new kinds {when}"},
}
OF_THE_MOMENT = {Summary.ELAPSED: "{unit} since the start", Summary.AHEAD: "{unit} ahead"}


@dataclass(frozen=True)
class Catalogue:
    keys: tuple[str, ...]
    """Each variable's, or family's."""
    labels: tuple[str, ...]
    kinds: Ints
    parents: tuple[str, ...]
    limits: Floats
    """Four for each. A value beyond the outer two is dropped, and any other held to the inner."""
    delays: Floats
    """How long after its time each is known, as one that has only a date is at the day's end."""
    shares: Floats
    """Of the patients who had each."""
    quantiles: Floats
    memory: Floats
    """Two for each: how alike two values are at no lag, and the lag over which that fades."""
    barred: tuple[str, ...]
    """Patterns for the variables that not even a family counts."""
    windows: Floats
    """The first is endless."""
    unit: str
    """Of times in the summaries, if it is known."""
    features: Ints
    """Each one's variable or -1, window, and summary."""
    names: tuple[str, ...] = ()
    stretch: float = 0.0
    finely: bool = False
    """Whether times of day matter, so that a bare date counts from its end."""

    @property
    def scale(self) -> float:
        return SECONDS.get(self.unit, 1.0)

    @property
    def measured(self) -> dict[str, int]:
        """The variables that could be measured again, by their labels."""
        usable = (self.kinds == Kind.NUMBER) & (np.ptp(self.quantiles, axis=1) > 0)
        return {self.labels[v]: v for v in np.flatnonzero(usable).tolist()}

    def when(self, window: int) -> str:
        length = float(self.windows[window])
        return f"in the last {spelled(length, bool(self.unit))}" if window else "so far"

    def described(self) -> list[str]:
        return [self._name(*each) for each in self.features.tolist()]

    def _name(self, v: int, window: int, summary: Summary) -> str:
        if summary >= COURSE:
            length, before = (
                spelled(n * self.stretch, bool(self.unit)) for n in (1, summary - COURSE + 1)
            )
            return f"{self.labels[v]}, mean over {length} from {before} before"
        phrase = (OF_THE_MOMENT if v < 0 else PHRASES[self.kinds[v]])[summary]
        name = self.labels[v] if v >= 0 else ""
        return phrase.format(name=name, unit=self.unit or "time", when=self.when(window))

    def take(self, features: Ints) -> Catalogue:
        names = tuple(self.names[j] for j in features.tolist())
        return replace(self, features=self.features[features], names=names)

    def of_variables(self, variables: Ints) -> Ints:
        """The features that are made from any of these."""
        return np.flatnonzero(np.isin(self.features[:, 0], variables))
