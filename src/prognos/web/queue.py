"""Studies wait their turn, and each runs in a worker process."""

import errno
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from threading import Condition, Thread
from typing import IO, Any

from prognos.deep.helm import Orders
from prognos.errors import FaultError, InputError
from prognos.model.file import FILE_NAME
from prognos.web.questions import options_of
from prognos.web.store import Question, Run, Store

CRASHED = (
    "The study's process ended unexpectedly, perhaps for want of memory. Your files are safe. To "
    "see the cause, run the study's command in a terminal."
)
FULL = "The study could not write its files. Free some disk space, and try again."


class Queue:
    def __init__(self, store: Store) -> None:
        self.store, self._changed, self._closed = store, Condition(), False
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        for run in store.runs("status = 'running'"):
            store.mark(run.id, "finished" if self._is_whole(run) else "interrupted")
        self._thread = Thread(target=self._serve, daemon=True)
        self._thread.start()

    def submit(self, question: Question) -> Run:
        self._job(question)
        with self._changed:
            self._changed.notify()
            return self.store.new_run(question)

    def resume(self, id: str) -> None:
        with self._changed:
            if (run := self.store.run(id)).status not in ("interrupted", "cancelled", "failed"):
                raise InputError(f"This study is {run.status}, so there is nothing to resume.")
            (self.store.work(run) / "live.json").unlink(missing_ok=True)
            self.store.mark(id, "queued")
            self._changed.notify()

    def cancel(self, id: str) -> None:
        with self._changed:
            if (run := self.store.run(id)).status in ("queued", "running"):
                self._end(id)
                self.store.mark(id, "finished" if self._is_whole(run) else "cancelled")

    def delete(self, id: str) -> None:
        with self._changed:
            self._end(id)
            self.store.delete_run(self.store.run(id))

    def steer(self, id: str, orders: Orders) -> None:
        with self._changed:
            run = self.store.run(id)
            if not run.request.options.get("seal"):
                raise InputError(
                    "Only a study that sealed some patients can be steered or stopped."
                )
            if id not in self._running:
                raise InputError(f"This study is {run.status}, so it cannot be steered.")
            if (learners := self.live(run).get("learners")) and orders.dropped >= set(learners):
                raise InputError("At least one family of learners must stay.")
            _send(self._running[id].stdin, orders.model_dump_json())

    def live(self, run: Run) -> dict[str, Any]:
        with suppress(FileNotFoundError):
            return json.loads((self.store.work(run) / "live.json").read_bytes())
        return {}

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for id in list(self._running):
                self._end(id)
            self._changed.notify()
        self._thread.join()

    def _end(self, id: str) -> None:
        if process := self._running.pop(id, None):
            process.kill()
            _end_group(process)
            process.wait()

    def _is_whole(self, run: Run) -> bool:
        return (self.store.work(run) / "result" / FILE_NAME).exists()

    def _job(self, question: Question) -> dict[str, Any]:
        store, options = self.store, options_of(question, self.store)
        model = str(store.result(question.validates)) if question.validates else None
        options |= {} if model else {"knowledge": str(store.home / "knowledge.db")}
        return {
            "table": str(store.file(question.cohort, question.table)),
            "options": options,
            "model": model,
        }

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self.store.runs("status = 'queued'"))
                if self._closed:
                    return
                run = self.store.runs("status = 'queued'")[-1]
                try:
                    process = self._running[run.id] = self._start(run)
                except (InputError, OSError) as refusal:
                    self._record(run, str(refusal))
                    continue
            process.wait()
            _end_group(process)
            with self._changed:
                with suppress(OSError):
                    process.communicate()
                if self._running.pop(run.id, None):
                    cause = FULL if process.returncode == errno.ENOSPC else CRASHED
                    error = "" if self._is_whole(run) else self.live(run).get("error", cause)
                    self._record(run, error)

    def _record(self, run: Run, error: str) -> None:
        """On a full disk, it waits for room."""
        while not self._closed:
            with suppress(FaultError):
                self.store.mark(run.id, "failed" if error else "finished", error)
                return
            self._changed.wait(1)

    def _start(self, run: Run) -> subprocess.Popen[bytes]:
        """Its output goes nowhere, since a traceback may quote a cell.

        Its caches go in the cohort's folder, to be deleted with it.
        """
        job, folder = json.dumps(self._job(run.request)), self.store.folder(run.request.cohort)
        self.store.mark(run.id, "running")
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "prognos.web.worker", self.store.work(run)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PROGNOS_HOME": str(folder / ".home")},
            start_new_session=True,
        )
        _send(process.stdin, job)
        return process


def _end_group(process: subprocess.Popen[bytes]) -> None:
    """A thorough search has processes of its own, each with a copy of the cohort."""
    if hasattr(os, "killpg"):
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)


def _send(pipe: IO[bytes] | None, line: str) -> None:
    assert pipe
    with suppress(OSError):  # The worker has just ended, which the queue will see.
        pipe.write(f"{line}\n".encode())
        pipe.flush()
