"""Writing a run folder so that it appears whole or not at all, and replaces nothing unasked."""

import os
import tempfile
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from prognos.data.writing import write_durably
from prognos.errors import InputError
from prognos.model.file import FILE_NAME

ENTRIES = (
    "private",
    "study.toml",
    "report.html",
    "summary.json",
    "polygenic.tsv",
    "warm-start.json",
    FILE_NAME,
)
OPTIONAL = (
    "report.html",
    "study.toml",
    "private/ledger.npz",
    "private/ledger.json",
    "private/unmatched.csv",
    "private/associations.tsv",
    "private/search.json",
    "polygenic.tsv",
    "warm-start.json",
)


def unused(stem: str) -> Path:
    """The first of `stem`, `stem-2` and so on that does not exist."""
    names = (Path(stem if n == 1 else f"{stem}-{n}") for n in count(1))
    return next(name for name in names if not os.path.lexists(name))


def check(path: Path, overwrite: bool) -> Path:
    """Refuse a folder that cannot be written, before any time is spent on the study."""
    path = path.expanduser()
    nearest = next(place for place in (path, *path.absolute().parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, not a folder. Choose another --out.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest} cannot be written to. Choose another --out.")
    taken = [name for name in ENTRIES if os.path.lexists(path / name)]
    if taken and not (path / FILE_NAME).exists():
        raise InputError(f"{path} already holds {taken[0]!r}, but no run. Choose another --out.")
    if taken and not overwrite:
        raise InputError(f"{path} already holds a run. Choose another --out, or add --overwrite.")
    return path


def write(path: Path, files: Mapping[str, bytes], overwrite: bool) -> None:
    """Files are made in a hidden folder, and moved into place once all are on the disk."""
    try:
        home = path if path.is_dir() else path.parent
        home.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".prognos-", dir=home) as scratch:
            draft = Path(scratch, "run")
            (draft / "private").mkdir(mode=0o700, parents=True)
            for name, content in files.items():
                write_durably(draft / name, content, private=name.startswith("private/"))
            check(path, overwrite)
            if not path.exists():
                draft.rename(path)
                return
            # The folder may also hold the user's own files, which stay.
            for name in files:
                (path / name).parent.mkdir(mode=0o700, exist_ok=True)
                (draft / name).replace(path / name)
            for name in sorted(set(OPTIONAL) - set(files)):
                (path / name).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"The run cannot be saved in {path}: {error.strerror}.") from None
