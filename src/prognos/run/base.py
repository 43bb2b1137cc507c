"""What every finished study is."""

import os
import time
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from prognos.clock import Deadline
from prognos.errors import InputWarning
from prognos.model.model import Model
from prognos.run import contents, folder
from prognos.run.identity import Identity
from prognos.run.intake import Intake
from prognos.study import Study

INTERRUPTED = (
    "The run was interrupted, and this is the best model so far. Where it has a folder, --resume "
    "carries on."
)


@dataclass(frozen=True)
class Circumstances:
    study: Study
    identity: Identity
    seconds: float
    deadline: Deadline
    recipe: str | None
    """The `study.toml` that gives this run again, if one can."""
    interrupted: bool = False


@dataclass(frozen=True, repr=False)
class Run(ABC):
    """A finished study: its `model`, its `summary`, and the means to `save` them."""

    circumstances: Circumstances
    intake: Intake
    model: Model

    @property
    def study(self) -> Study:
        return self.circumstances.study

    @property
    def deadline(self) -> Deadline:
        return self.circumstances.deadline

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The results as plain data. Some are worked out when this is first read."""
        started = time.monotonic()
        summary = self._summary()
        if self.circumstances.interrupted:
            summary |= {"interrupted": True, "warnings": [INTERRUPTED, *summary["warnings"]]}
        seconds = self.circumstances.seconds + time.monotonic() - started
        return summary | {"seconds": round(seconds, 2)}

    @abstractmethod
    def _summary(self) -> dict[str, Any]: ...

    @abstractmethod
    def _report(self) -> str: ...

    @abstractmethod
    def _files(self) -> dict[str, bytes]:
        """Beyond the model, the summary, the recipe and the report."""

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the run folder, and draw the report. An earlier run is kept unless `overwrite`."""
        with folder.held(Path(path), overwrite) as held:
            self.write(held)
        return held.path

    def write(self, held: folder.Held) -> None:
        files = contents.public(self.model, self.summary, self.circumstances.recipe)
        if self.study.report:
            files["report.html"] = self._report().encode()
        files[f"private/{folder.IDENTITY}"] = self.circumstances.identity.content
        held.write(files | self._files())
        if not self.circumstances.interrupted:
            held.forget()
        elif Identity.read(held.identity) != self.circumstances.identity:
            held.begin(self.circumstances.identity.content)

    def warned(self) -> Self:
        said = [INTERRUPTED] * self.circumstances.interrupted
        for warning in said + self.intake.private_warnings + self.intake.warnings:
            warnings.warn(warning, InputWarning, stacklevel=3)
        return self
