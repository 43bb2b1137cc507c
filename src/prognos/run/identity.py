"""What must be the same for a run to be resumed: its options, its data and the code."""

import json
import os
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from prognos.components import Component
from prognos.errors import InputError
from prognos.model.model import Model
from prognos.run.intake import Intake
from prognos.run.journal import Digests
from prognos.run.recipe import FILES, SINGLE_FILES, Source, sources_of
from prognos.study import RUNNING, Study
from prognos.versions import versions


class ChangedError(InputError):
    """The run in a folder is of another study."""


@dataclass(frozen=True)
class Identity:
    """Files are known by their content, so they may have moved."""

    options: dict[str, Any]
    data: dict[str, list[str | None]]
    """The checksums of each option's files, and last of the cohort as it was read."""
    versions: dict[str, str]

    @classmethod
    def of(
        cls,
        study: Study,
        source: Source | None,
        intake: Intake,
        earlier: Model | None,
        digests: Digests,
    ) -> Identity:
        options = study.model_dump(
            mode="json",
            exclude={*RUNNING, *FILES, *SINGLE_FILES, "report"},
            exclude_defaults=True,
            fallback=_named,
        )
        data = {"The table": [source.sha256]} if source else {}
        for name, own in sources_of(study).items():
            data[f"--{name.replace('_', '-')}"] = [each.sha256 for each in own]
        if own_estimators := [c for c in study.components if not isinstance(c, str | os.PathLike)]:
            options["components"] = list(map(_named, own_estimators))
        cohort = intake.cohort
        if earlier:
            data["The model"] = [digests(earlier).hex()]
        read = cohort.table, cohort.y, cohort.weights, cohort.groups, cohort.times, cohort.sites
        data["The data"] = [digests((read, cohort.batches, intake.arms, intake.labels)).hex()]
        return cls(options, data, versions())

    @classmethod
    def read(cls, path: Path) -> Identity | None:
        try:
            return cls(**json.loads(path.read_bytes()))
        except FileNotFoundError:
            return None
        except OSError, ValueError, TypeError:
            raise InputError(f"{path} cannot be read. Start again, without --resume.") from None

    @property
    def content(self) -> bytes:
        return json.dumps(asdict(self), indent=2).encode()

    def check(self, earlier: Identity, folder: Path, finished: bool) -> None:
        changes = [
            f"--{name.replace('_', '-')} was {_shown(was)}, and is now {_shown(now)}"
            for name, was, now in _differences(earlier.options, self.options)
        ]
        changes += [f"{name} has changed" for name, _, _ in _differences(earlier.data, self.data)]
        changes += [
            f"It was begun with {name} {was}, and this is {now}"
            for name, was, now in _differences(earlier.versions, self.versions)
            if not finished
        ]
        if changes:
            raise ChangedError(
                f"The run in {folder} cannot be resumed. {changes[0]}. Put that back, or start "
                "again: with another --out, or with --overwrite in place of --resume."
            )


def _differences(was: dict[str, Any], now: dict[str, Any]) -> list[tuple[str, Any, Any]]:
    return [(key, was.get(key), now.get(key)) for key in was | now if was.get(key) != now.get(key)]


def _shown(value: Any) -> str:
    if value is None:
        return "not given"
    return repr(",".join(map(str, value)) if isinstance(value, list) else value)


def _named(value: object) -> str:
    """An object of the user's, without its place in memory."""
    if isinstance(value, Component):
        return f"{_named(value.estimator)} over {value.knobs}"
    settings = value.get_params() if hasattr(value, "get_params") else value
    return re.sub(r" at 0x\w+", "", f"{type(value).__module__}.{type(value).__name__} {settings!r}")
