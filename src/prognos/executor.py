"""Where units of work run."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any, Protocol, TypeVar

Unit = TypeVar("Unit")
Result = TypeVar("Result")


class Executor(Protocol):
    def map(self, work: Callable[[Unit], Result], units: Iterable[Unit], /) -> Iterator[Result]:
        """Results in the order of the units, whatever order they finish in."""


class InTurn:
    """For work that is itself one of several units."""

    def map(self, work: Callable[[Unit], Result], units: Iterable[Unit], /) -> Iterator[Result]:
        return map(work, units)


@contextmanager
def threads(jobs: int | None) -> Iterator[Executor]:
    """One thread for each fit, side by side: pools inside small fits only fight each other.

    It also keeps sums in one order, so that `jobs` cannot change a result.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool = ThreadPoolExecutor(jobs or cores)
    with _ONE_BLAS_THREAD:
        try:
            yield pool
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


_ONE_BLAS_THREAD = OneBlasThread()
