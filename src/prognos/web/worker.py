"""One study, in a process of its own: `python -m prognos.web.worker FOLDER`.

It reads its job from standard input, and then any orders, a line each. When that closes, as it
does if the app dies, it ends at once. It tells how it is getting on in the folder's `live.json`.
"""

import errno
import gc
import json
import os
import signal
import sys
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from threading import Lock, Thread
from typing import Any

from prognos.data.writing import write_whole
from prognos.deep.helm import Helm, Orders
from prognos.errors import FaultError, InputError
from prognos.run.afterwards import settled, validation
from prognos.run.analysis import analyse
from prognos.run.base import Run
from prognos.run.identity import ChangedError
from prognos.run.session import THEN_RESUME
from prognos.study import Study

PAUSE, MOST_SHOWN = 0.3, 1500


class Worker:
    def __init__(self, folder: Path) -> None:
        self.folder, self.helm, self.lock = folder, Helm(), Lock()
        self.state: dict[str, Any] = {}

    def progress(self, doing: str, share: float) -> None:
        self.state |= {"doing": doing, "share": share}

    def tell(self) -> None:
        with self.lock:
            trials, learners = list(self.helm.trials), dict(self.helm.learners)
            live = self.state | {
                "n_trials": len(trials),
                "best": min((each["loss"] for each in trials), default=None),
                "trials": trials[-MOST_SHOWN:],
                "learners": {
                    n: {s: asdict(r) for s, r in own.items()} for n, own in learners.items()
                },
                "orders": self.helm.orders.model_dump(mode="json"),
            }
            write_whole(self.folder / "live.json", json.dumps(live).encode(), private=True)

    def keep_telling(self) -> None:
        while True:
            with suppress(FaultError):
                self.tell()
            time.sleep(PAUSE)

    def listen(self) -> None:
        for line in sys.stdin:
            self.helm.orders = Orders.model_validate_json(line)
        if hasattr(os, "killpg"):
            os.killpg(os.getpid(), signal.SIGKILL)
        os._exit(1)

    def study(self, table: str, options: dict[str, Any], model: str | None) -> Run:
        """It carries on from where any earlier attempt got to, unless Prognos has changed."""
        options = options | {"out": self.folder / "result"}
        try:
            return self._conducted(table, options | {"resume": True}, model)
        except ChangedError:
            return self._conducted(table, options | {"overwrite": True}, model)

    def _conducted(self, table: str, options: dict[str, Any], model: str | None) -> Run:
        if model:
            return validation(*settled(model, options), table, time.monotonic(), self.progress)
        return analyse(table, Study.checked(**options), time.monotonic(), self.progress, self.helm)

    def work(self) -> None:
        job = json.loads(sys.stdin.readline())
        for each in self.listen, self.keep_telling:
            Thread(target=each, daemon=True).start()
        try:
            run = self.study(**job)
            self.state |= {
                "said": str(run).partition("\n")[0],
                "private_warnings": run.intake.private_warnings,
            }
        except InputError as error:
            said = str(error).removesuffix(THEN_RESUME)  # The page has a button for that.
            self.state["error"] = said.replace(f"{Path(job['table']).parent}{os.sep}", "")
        except MemoryError:
            self.state["error"] = "There is not enough memory. Use fewer rows or columns."
        self.tell()


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)  # The pages come first.
    os.umask(0o077)
    gc.set_threshold(200_000)
    try:
        Worker(Path(sys.argv[1])).work()
    except FaultError:  # It could not even write why.
        os._exit(errno.ENOSPC)
    os._exit(0)
