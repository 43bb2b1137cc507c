"""`study.toml`: the options, versions and checksum that reproduce a run."""

import hashlib
import os
import platform
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import tomli_w

from prognos.data.genotypes.reading import files_of
from prognos.errors import InputError
from prognos.study import RUNNING, Study
from prognos.versions import versions

FILES = ("omics", "genotypes", "components", "events")
WARM_START = "warm-start.json"
SINGLE_FILES = [
    name
    for name, each in Study.model_fields.items()
    if each.annotation == Path | None and name not in RUNNING
]


@dataclass(frozen=True)
class Source:
    """The file that a table came from, or a folder, which has no checksum."""

    path: Path
    sha256: str | None

    @classmethod
    def of(cls, data: object) -> Source | None:
        if not isinstance(data, str | os.PathLike) or not Path(data).expanduser().exists():
            return None
        path = Path(data).expanduser().absolute()
        if not path.is_file():
            return cls(path, None) if path.is_dir() else None
        status = path.stat()
        return cls(path, _checksum(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@cache
def _checksum(path: Path, *state: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sources_of(study: Study) -> dict[str, list[Source]]:
    """The files that each option names."""
    given = {name: [getattr(study, name)] for name in SINGLE_FILES}
    given |= {name: getattr(study, name) for name in FILES}
    given["genotypes"] = files_of(study.genotypes)
    found = {name: list(filter(None, map(Source.of, own))) for name, own in given.items()}
    return {name: own for name, own in found.items() if own}


def study_toml(study: Study, source: Source | None) -> str:
    options = study.model_dump(mode="json", exclude={*RUNNING, *FILES}, exclude_none=True)
    document: dict[str, Any] = {name: value for name, value in options.items() if value != []}
    checksums = {}
    if source:
        document["table"], checksums["table"] = str(source.path), source.sha256
    for name, own in sources_of(study).items():
        paths = [str(each.path) for each in own]
        document[name] = paths if name in FILES else paths[0]
        checksums |= {str(each.path): each.sha256 for each in own}
    if study.effort == "thorough":
        document["warm_start"] = WARM_START
    checksums = {name: each for name, each in checksums.items() if each}
    document |= {"checksums": checksums} if checksums else {}
    python = {"python": platform.python_version()}
    return tomli_w.dumps(document | {"versions": python | versions()})


def read_study(path: Path) -> tuple[list[Source], dict[str, Any]]:
    """The table that a study file names and then its other files, and its options.

    Paths are taken from the file's own folder.
    """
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
    recorded = checksums if isinstance(checksums, dict) else {}
    sources = [Source(path.parent / Path(table).expanduser(), recorded.get("table"))]
    for option in filter(options.get, (*FILES, *SINGLE_FILES)):
        names = given if isinstance(given := options[option], list) else [given]
        own = [Source(path.parent / Path(str(n)).expanduser(), recorded.get(str(n))) for n in names]
        options[option] = [each.path for each in own] if option in FILES else own[0].path
        sources += own
    return sources, options
