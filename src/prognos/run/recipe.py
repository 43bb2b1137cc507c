"""`study.toml`: the options, versions and checksum that reproduce a run."""

import hashlib
import os
import platform
import tomllib
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tomli_w

from prognos.errors import InputError
from prognos.study import Study

LIBRARIES = ("prognos", "numpy", "scipy", "numba", "lightgbm", "scikit-learn", "polars")


@dataclass(frozen=True)
class Source:
    """The file that a table came from."""

    path: Path
    sha256: str | None

    @classmethod
    def of(cls, data: object) -> "Source | None":
        if not isinstance(data, str | os.PathLike) or not Path(data).expanduser().is_file():
            return None
        path = Path(data).expanduser().absolute()
        with path.open("rb") as file:
            return cls(path, hashlib.file_digest(file, "sha256").hexdigest())


def study_toml(study: Study, source: Source | None) -> str:
    options = study.model_dump(mode="json", exclude={"out", "overwrite"}, exclude_none=True)
    document: dict[str, Any] = {name: value for name, value in options.items() if value != []}
    for name, path in ("dictionary", study.dictionary), ("costs", study.costs):
        if path:
            document[name] = str(path.absolute())
    if source:
        document |= {"table": str(source.path), "checksums": {"table": source.sha256}}
    versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    return tomli_w.dumps(document | {"versions": versions})


def read_study(path: Path) -> tuple[Source, dict[str, Any]]:
    """The table that a study file names, from the file's own folder, and its options."""
    try:
        options = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from None
    table, checksums = options.pop("table", None), options.pop("checksums", {})
    if not isinstance(table, str):
        raise InputError(f'{path} names no table. Add a first line such as: table = "cohort.csv"')
    options.pop("versions", None)
    recorded = checksums.get("table") if isinstance(checksums, dict) else None
    return Source(path.parent / Path(table).expanduser(), recorded), options
