"""What a Dask worker does for a run: it keeps the run's crates, and performs its parcels."""

import secrets
import threading
import time
from dataclasses import dataclass

from prognos.clock import Deadline
from prognos.versions import versions
from prognos.workers.parcels import Parcel, Store
from prognos.workers.remote import Crew

FORGOTTEN_AFTER = 300.0
"""Idle seconds. A run that was killed cannot say that it is over."""


@dataclass(frozen=True)
class Lacking:
    """The answer to a parcel whose crates are not here yet."""

    address: str
    outpost: str
    crates: frozenset[int]
    versions: dict[str, str]


class Outpost:
    def __init__(self, run: str) -> None:
        self.name, self.store, self.crew = secrets.token_hex(8), Store(), Crew(0)
        self.busy, self.used = 0, time.monotonic()
        self.closed = threading.Event()
        threading.Thread(target=self._expire, args=[run], daemon=True).start()

    def _expire(self, run: str) -> None:
        while not self.closed.wait(FORGOTTEN_AFTER / 10):
            with _LOCK:
                if not self.busy and time.monotonic() > self.used + FORGOTTEN_AFTER:
                    forget(run)


_OUTPOSTS: dict[str, Outpost] = {}
_LOCK = threading.RLock()


def perform(run: str, parcel: Parcel, moment: float, patience: float | None) -> bytes | Lacking:
    """With some `patience`, in a process of its own. `moment` is the deadline by the wall clock."""
    from distributed import get_worker

    with _LOCK:
        outpost = _OUTPOSTS[run] = _OUTPOSTS.get(run) or Outpost(run)
        outpost.busy += 1
    try:
        if lacking := parcel.crates.difference(outpost.store.crates):
            return Lacking(get_worker().address, outpost.name, lacking, versions())
        if patience is None:
            return outpost.store.perform(parcel)
        deadline = Deadline.from_wall_clock(moment)
        return outpost.crew.perform(parcel, outpost.store.crates, deadline, patience)
    finally:
        with _LOCK:
            outpost.busy, outpost.used = outpost.busy - 1, time.monotonic()


def receive(run: str, crates: dict[int, Parcel]) -> None:
    if outpost := _OUTPOSTS.get(run):
        outpost.store.crates = crates | outpost.store.crates


def forget(run: str) -> None:
    with _LOCK:
        if outpost := _OUTPOSTS.pop(run, None):
            outpost.closed.set()
            outpost.crew.close()
