"""A run that was found finished in its folder."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prognos.errors import InputError
from prognos.run import folder
from prognos.run.base import Run


@dataclass(frozen=True, repr=False)
class Saved(Run):
    path: Path

    def __repr__(self) -> str:
        return f"The run in {self.path} is already finished."

    def _summary(self) -> dict[str, Any]:
        summary = json.loads(self._read("summary.json"))
        return summary | {"n_trials_reused": summary["n_trials"]}

    def _report(self) -> str:
        return self._read("report.html").decode()

    def _files(self) -> dict[str, bytes]:
        there = [name for name in folder.OPTIONAL if (self.path / name).is_file()]
        return {name: self._read(name) for name in ("private/predictions.csv", *there)}

    def _read(self, name: str) -> bytes:
        try:
            return (self.path / name).read_bytes()
        except OSError as error:
            raise InputError(f"{self.path / name} cannot be read: {error.strerror}.") from None
