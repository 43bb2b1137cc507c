"""Where units of work run."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from typing import Any, Protocol


class Executor(Protocol):
    def map[Unit, Result](
        self, work: Callable[[Unit], Result], units: Iterable[Unit], /
    ) -> Iterator[Result]:
        """Results in the order of the units, whatever order they finish in."""


class InTurn:
    """For work that is itself one of several units."""

    def map[Unit, Result](
        self, work: Callable[[Unit], Result], units: Iterable[Unit], /
    ) -> Iterator[Result]:
        return map(work, units)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def sharing[Unit, Result](
    work: Callable[[Unit], Result], executor: Executor, processes: int
) -> Iterator[Callable[[Iterable[Unit]], Iterator[Result]]]:
    """A `map` for one piece of work that holds much data, which goes once to each process.

    Without any `processes`, the executor does it.
    """
    if not processes:
        yield partial(executor.map, work)
        return
    from loky import ProcessPoolExecutor

    single = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    pool = ProcessPoolExecutor(processes, initializer=_take_on, initargs=(work,), env=single)
    try:
        yield partial(pool.map, _do)
    finally:
        pool.shutdown(kill_workers=True)


_WORK: list[Callable[[Any], Any]] = []
"""In a worker process, what it was started for."""


def _take_on(work: Callable[[Any], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the main process to act on.
    _WORK.append(work)


def _do(unit: Any) -> Any:
    return _WORK[0](unit)


@contextmanager
def threads(jobs: int | None) -> Iterator[Executor]:
    """One thread for each fit, side by side: pools inside small fits only fight each other.

    It also keeps sums in one order, so that `jobs` cannot change a result.
    """
    pool = ThreadPoolExecutor(jobs or cores())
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
