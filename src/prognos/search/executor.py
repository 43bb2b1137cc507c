"""Where units of work run."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Protocol, TypeVar

from threadpoolctl import ThreadpoolController

Unit = TypeVar("Unit")
Result = TypeVar("Result")


class Executor(Protocol):
    def map(self, work: Callable[[Unit], Result], units: Iterable[Unit], /) -> Iterator[Result]:
        """Results in the order of the units, whatever order they finish in."""


@contextmanager
def threads(jobs: int | None) -> Iterator[Executor]:
    """One thread for each fit, side by side: pools inside small fits only fight each other.

    It also keeps sums in one order, so that `jobs` cannot change a result.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool = ThreadPoolExecutor(jobs or cores)
    with _libraries().limit(limits=1, user_api="blas"):
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  It brings a BLAS of its own, which must be loaded to be seen.

    return ThreadpoolController()
