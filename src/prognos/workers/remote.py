"""An executor whose workers are elsewhere, and the crew of processes that is the nearest such."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from prognos.clock import Deadline, OutOfTimeError
from prognos.executor import Threads, threads
from prognos.workers.parcels import Depot, Parcel, failure
from prognos.workers.process import HangError, Worker

SUSPECT, SLOWER, LEAST = 0.05, 10, 10
"""Once work has hung, its kind gets the most of: this share of the patience, so many times its
longest, and so many seconds."""


class Workers(Protocol):
    width: int
    """How many parcels to have under way."""

    def perform(
        self, parcel: Parcel, crates: Mapping[int, Parcel], deadline: Deadline, patience: float
    ) -> bytes:
        """The reply of a worker's `Store`."""

    def close(self) -> None:
        """Give up what is under way, and have the workers forget the data."""


class Crew:
    """Processes on this machine: so many to begin with, and more if more are wanted at once."""

    def __init__(self, width: int) -> None:
        self.width, self.lock, self.closed = width, threading.Lock(), False
        self.hired = [Worker() for _ in range(width)]
        self.idle = list(self.hired)

    def perform(
        self, parcel: Parcel, crates: Mapping[int, Parcel], deadline: Deadline, patience: float
    ) -> bytes:
        with self.lock:
            if self.closed:
                return failure(OutOfTimeError())
            if not self.idle:
                self.hired.append(Worker())
            worker = self.idle.pop() if self.idle else self.hired[-1]
        try:
            return worker.perform(parcel, crates, deadline, patience)
        finally:
            self.idle.append(worker)

    def close(self) -> None:
        with self.lock:
            self.closed = True
            for worker in self.hired:
                worker.close()


@dataclass
class Remote(Threads):
    waiters: ThreadPoolExecutor
    workers: Workers
    depot: Depot
    patience: float
    longest: dict[object, float] = field(default_factory=dict)
    suspects: set[object] = field(default_factory=set)

    @property
    def here(self) -> Threads:
        return Threads(self.pool, journal=self.journal)

    def dispatch[Unit, Result](
        self, work: Callable[[Unit], Result], units: Iterable[Unit], /
    ) -> Iterator[Result]:
        return self.waiters.map(work, units)

    def call[Result](
        self, work: Callable[[], Result], deadline: Deadline, kind: object = None
    ) -> Result:
        deadline.check()
        started, patience, longest = time.monotonic(), self.patience, self.longest.get(kind, 0)
        if kind in self.suspects:
            patience = min(patience, max(SUSPECT * patience, SLOWER * longest, LEAST))
        reply = self.workers.perform(self.depot.packed(work), self.depot.crates, deadline, patience)
        try:
            result: Result = self.depot.result(reply)
        except HangError:
            self.suspects.add(kind)
            raise
        self.longest[kind] = max(self.longest.get(kind, 0), time.monotonic() - started)
        return result


@contextmanager
def remote(
    workers: Workers, jobs: int | None, folder: Path | None, patience: float
) -> Iterator[Remote]:
    """Large arrays are left in the `folder`, which the workers must see."""
    with threads(jobs) as local, ThreadPoolExecutor(workers.width) as waiters:
        try:
            yield Remote(local.pool, waiters, workers, Depot(folder), patience)
        finally:
            waiters.shutdown(wait=False, cancel_futures=True)
            workers.close()
