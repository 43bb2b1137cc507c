"""Cooperative deadlines: long loops ask whether their time is up."""

import math
import time
from dataclasses import dataclass
from typing import Self

WINDING_UP = 10
"""The seconds that are left for the estimate and the refit, once a run is interrupted."""


class OutOfTimeError(Exception):
    """The budget ran out before this piece of work was done."""


@dataclass
class Deadline:
    """A moment on the monotonic clock. The default never comes."""

    moment: float = math.inf
    within: Deadline | None = None
    """If that is brought forward, so is this."""
    interrupted: bool = False

    @property
    def at(self) -> float:
        return min(self.moment, self.within.at) if self.within else self.moment

    @property
    def by_wall_clock(self) -> float:
        """For another machine, whose monotonic clock differs."""
        return time.time() + self.at - time.monotonic()

    @classmethod
    def from_wall_clock(cls, moment: float) -> Self:
        return cls(time.monotonic() + moment - time.time())

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self.at

    @property
    def root(self) -> Deadline:
        return self.within.root if self.within else self

    def check(self) -> None:
        if self.passed:
            raise OutOfTimeError

    def share(self, fraction: float) -> Deadline:
        """An earlier deadline, which leaves the rest of the remaining time for later work."""
        now = time.monotonic()
        return Deadline(now + fraction * (self.at - now), self)

    def less(self, seconds: float) -> Deadline:
        return Deadline(self.at - seconds, self)

    def of_search(self) -> Deadline:
        """The same, for work that an interruption ends at once."""
        return _OfSearch(within=self)

    def expire(self) -> None:
        """Make all work that watches this deadline stop."""
        self.moment = -math.inf

    def interrupt(self) -> None:
        """End the searches, and hurry what makes a model of them."""
        self.interrupted, self.moment = True, min(self.moment, time.monotonic() + WINDING_UP)


class _OfSearch(Deadline):
    @property
    def at(self) -> float:
        return -math.inf if self.root.interrupted else super().at
