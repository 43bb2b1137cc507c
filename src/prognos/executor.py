"""Where units of work run."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from prognos.clock import Deadline
from prognos.errors import FaultError


class Bulky:
    """Data that many units need. It goes to each worker once, and stays there."""


class LostError(Exception):
    """A unit's process crashed, hung or took all the memory."""


class Journal:
    """What a run has finished, for when it is resumed. This one keeps nothing."""

    def recall(self, *key: object) -> Any:
        """What was kept for this key, or None."""

    def keep(self, result: object, *key: object) -> None:
        """Keys are told apart by their content."""


@dataclass
class Executor(ABC):
    """Results come in the order of the units, whatever order they finish in."""

    journal: Journal = field(default_factory=Journal, kw_only=True)

    @abstractmethod
    def map[Unit, Result](
        self, work: Callable[[Unit], Result], units: Iterable[Unit], /
    ) -> Iterator[Result]:
        """In this process."""

    def call[Result](
        self, work: Callable[[], Result], deadline: Deadline, kind: object = None
    ) -> Result:
        """Wherever the workers are. If a unit hangs, others of its `kind` are given less time."""
        return work()

    def dispatch[Unit, Result](
        self, work: Callable[[Unit], Result], units: Iterable[Unit], /
    ) -> Iterator[Result]:
        """For work that spends its time in `call`: as many at once as keep the workers busy."""
        return self.map(work, units)

    @property
    def here(self) -> Executor:
        """For what must be done even if there are no workers."""
        return self

    def spread[Unit, Result](
        self, work: Callable[[Unit], Result], units: Iterable[Unit], deadline: Deadline
    ) -> Iterator[Result]:
        """A `map` on the workers, of which no unit can be spared."""

        def called(unit: Unit) -> Result:
            try:
                return self.call(partial(work, unit), deadline)
            except LostError as error:
                raise FaultError(f"A worker failed: {error}. Free some memory.") from None

        return self.dispatch(called, units)


class InTurn(Executor):
    """For work that is itself one of several units."""

    def map[Unit, Result](
        self, work: Callable[[Unit], Result], units: Iterable[Unit], /
    ) -> Iterator[Result]:
        return map(work, units)


@dataclass
class Threads(Executor):
    pool: ThreadPoolExecutor

    def map[Unit, Result](
        self, work: Callable[[Unit], Result], units: Iterable[Unit], /
    ) -> Iterator[Result]:
        return self.pool.map(work, units)


def cores() -> int:
    return os.process_cpu_count() or 1


@contextmanager
def threads(jobs: int | None) -> Iterator[Threads]:
    """One thread for each fit, side by side: pools inside small fits only fight each other.

    It also keeps sums in one order, so that `jobs` cannot change a result.
    """
    pool = ThreadPoolExecutor(jobs or cores())
    with ONE_BLAS_THREAD:
        try:
            yield Threads(pool)
        finally:
            pool.shutdown(cancel_futures=True)


class OneBlasThread:
    """The limit holds for the whole process, so of runs that overlap the last one out lifts it."""

    def __init__(self) -> None:
        self.lock, self.runs, self.limits = threading.Lock(), 0, ExitStack()

    @cached_property
    def libraries(self) -> Any:
        import scipy.linalg  # noqa: F401  It brings a BLAS of its own, which must be loaded.
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController()

    def __enter__(self) -> None:
        with self.lock:
            if not self.runs:
                self.limits.enter_context(self.libraries.limit(limits=1, user_api="blas"))
            self.runs += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.runs -= 1
            if not self.runs:
                self.limits.close()


ONE_BLAS_THREAD = OneBlasThread()
