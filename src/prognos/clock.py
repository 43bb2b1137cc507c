"""Cooperative deadlines: long loops ask whether their time is up."""

import math
import time
from dataclasses import dataclass


class OutOfTimeError(Exception):
    """The budget ran out before this piece of work was done."""


@dataclass
class Deadline:
    """A moment on the monotonic clock. The default never comes."""

    at: float = math.inf

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self.at

    def check(self) -> None:
        if self.passed:
            raise OutOfTimeError

    def share(self, fraction: float) -> Deadline:
        """An earlier deadline, which leaves the rest of the remaining time for later work."""
        now = time.monotonic()
        return Deadline(now + fraction * (self.at - now))

    def expire(self) -> None:
        """Make all work that watches this deadline stop, as on Ctrl-C."""
        self.at = -math.inf
