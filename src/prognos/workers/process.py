"""A worker process as its owner sees it: started, watched, and replaced when it is lost."""

import math
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import psutil

from prognos.clock import Deadline, OutOfTimeError
from prognos.executor import LostError
from prognos.workers.parcels import Parcel, among, failure

GRACE, GLANCE = 2.0, 0.1
"""In seconds: how long work may outlast its deadline, and how often it is looked at."""
GREED = 4
"""A process is stopped once it holds so many times the memory that the machine has left."""
START = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[1:];"
    "from prognos.workers.serving import Server; Server().serve()"
)
"""Ctrl-C is for the run to act on."""
SINGLE = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass
class Watch:
    deadline: Deadline
    patience: float
    """For how many seconds the work may give no sign of life."""
    heard: float = math.inf
    """When it last did. A process that is still starting is not hurried."""
    late: float = math.inf
    verdict: Exception | None = None

    def judge(self, pid: int) -> None:
        now = time.monotonic()
        if self.deadline.passed:
            self.late = min(self.late, now)
        if now > self.late + GRACE:
            self.verdict = OutOfTimeError()
        elif now > self.heard + self.patience:
            self.verdict = HangError(f"it hung, and was stopped after {self.patience:.3g} s")
        elif psutil.Process(pid).memory_info().rss > GREED * memory_left():
            self.verdict = LostError("it ran out of memory")


class HangError(LostError):
    """Work gave no sign of life."""


class Worker:
    """It does one parcel at a time."""

    def __init__(self) -> None:
        self.lock, self.closed = threading.Lock(), threading.Event()
        self.watch: Watch | None = None
        self._start()
        threading.Thread(target=self._guard, daemon=True).start()

    def perform(
        self, parcel: Parcel, crates: Mapping[int, Parcel], deadline: Deadline, patience: float
    ) -> bytes:
        """A process that was ended from outside gets a second chance, since it did no wrong."""
        for _ in range(2):
            watch = Watch(deadline, patience)
            if reply := self._exchange(parcel, crates, watch):
                return reply
            status = self._stop()
            with self.lock:
                if self.closed.is_set():
                    return failure(OutOfTimeError())
                self._start()
            if watch.verdict or -status not in (signal.SIGTERM, getattr(signal, "SIGKILL", None)):
                break
        return failure(watch.verdict or LostError(f"its process ended with {_cause(status)}"))

    def close(self) -> None:
        with self.lock:
            self.closed.set()
            self.process.kill()
            if not self.watch:
                self._stop()

    def _exchange(self, parcel: Parcel, crates: Mapping[int, Parcel], watch: Watch) -> bytes | None:
        requests, replies, reply = self.process.stdin, self.process.stdout, None
        assert requests
        assert replies
        with self.lock:
            self.watch = watch
        with suppress(OSError, ValueError, EOFError, pickle.UnpicklingError):  # It has ended.
            pickle.dump(
                (among(crates, parcel.crates - self.holds), parcel, watch.patience), requests
            )
            requests.flush()
            self.holds |= parcel.crates
            while (reply := pickle.load(replies)) is None:
                watch.heard = time.monotonic()
        with self.lock:
            self.watch = None
        return None if watch.verdict else reply

    def _start(self) -> None:
        """Its messages go nowhere, since a traceback may quote a cell."""
        self.holds: frozenset[int] = frozenset()
        self.process = subprocess.Popen(
            [sys.executable, "-c", START, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | SINGLE,
        )

    def _stop(self) -> int:
        with suppress(OSError), self.process:
            self.process.kill()
        return self.process.wait()

    def _guard(self) -> None:
        while not self.closed.wait(GLANCE):
            with self.lock, suppress(psutil.Error):
                if self.watch and not self.watch.verdict:
                    self.watch.judge(self.process.pid)
                    if self.watch.verdict:
                        self.process.kill()


def memory_left() -> int:
    return psutil.virtual_memory().available


def _cause(status: int) -> str:
    return f"the signal {signal.strsignal(-status)!r}" if status < 0 else f"status {status}"
