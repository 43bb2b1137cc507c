"""A worker process. Parcels come on standard input, and replies go to standard output."""

import faulthandler
import os
import pickle
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import prognos.deep.bench  # noqa: F401  It loads while the cohort is being read.
from prognos.workers.parcels import Store

PULSE = 0.2
"""The least seconds between two signs of life."""


class Server:
    def __init__(self) -> None:
        self.replies, self.lock, self.pulsed = open(os.dup(1), "wb"), threading.Lock(), 0.0  # noqa: SIM115
        os.dup2(2, 1)  # What a learner prints must not get among the replies.
        self.patience = 0.0
        self.requests: SimpleQueue[Any] = SimpleQueue()

    def send(self, reply: bytes | None) -> None:
        with self.lock:
            pickle.dump(reply, self.replies)
            self.replies.flush()

    def pulse(self) -> None:
        if (now := time.monotonic()) > self.pulsed + PULSE:
            self._alive(now)

    def _alive(self, now: float) -> None:
        """Should the run be killed while a fit hangs in C, only this timer can end the process."""
        self.pulsed = now
        faulthandler.dump_traceback_later(min(self.patience + 60, 1e6), exit=True)
        self.send(None)

    def listen(self) -> None:
        """The input closes when the run ends, however it ends."""
        try:
            while True:
                self.requests.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    def serve(self) -> None:
        with suppress(OSError):  # When memory runs out, Linux is to end this, and not the run.
            Path("/proc/self/oom_score_adj").write_text("1000")
        threading.Thread(target=self.listen, daemon=True).start()
        store = Store(pulse=self.pulse)
        while True:
            crates, parcel, self.patience = self.requests.get()
            store.crates |= crates
            del crates
            self._alive(time.monotonic())
            self.send(store.perform(parcel))
            faulthandler.cancel_dump_traceback_later()
