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

from prognos.data.genotypes.reading import files_of
from prognos.errors import InputError
from prognos.study import Study

LIBRARIES = ("prognos", "numpy", "scipy", "numba", "lightgbm", "scikit-learn", "polars")
FILES = ("omics", "genotypes", "components", "events")
WARM_START = "warm-start.json"
SINGLE_FILES = [
    name
    for name, each in Study.model_fields.items()
    if each.annotation == Path | None and name not in ("out", "knowledge")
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
        with path.open("rb") as file:
            return cls(path, hashlib.file_digest(file, "sha256").hexdigest())


def study_toml(study: Study, source: Source | None) -> str:
    options = study.model_dump(
        mode="json", exclude={"out", "overwrite", "knowledge", *FILES}, exclude_none=True
    )
    document: dict[str, Any] = {name: value for name, value in options.items() if value != []}
    checksums = {}
    for name in SINGLE_FILES:
        if each := Source.of(getattr(study, name)):
            document[name], checksums[str(each.path)] = str(each.path), each.sha256
    if study.effort == "thorough":
        document["warm_start"] = WARM_START
    if source:
        document["table"], checksums["table"] = str(source.path), source.sha256
    for name, files in zip(
        FILES, (study.omics, files_of(study.genotypes), study.components, study.events), strict=True
    ):
        for each in filter(None, map(Source.of, files)):
            document.setdefault(name, []).append(str(each.path))
            checksums[str(each.path)] = each.sha256
    checksums = {name: each for name, each in checksums.items() if each}
    document |= {"checksums": checksums} if checksums else {}
    versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    return tomli_w.dumps(document | {"versions": versions})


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
