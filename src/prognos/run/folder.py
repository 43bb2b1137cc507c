"""A run folder: held by one run at a time, and given its files only when all are on the disk."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from prognos.data.writing import write_durably, write_whole
from prognos.errors import InputError, writing_to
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
UNFINISHED, IDENTITY = ".unfinished", "identity.json"


def unused(stem: str) -> Path:
    """The next of `stem`, `stem-2` and so on."""
    return _numbered(stem, _highest(stem) + 1)


def latest(stem: str) -> Path:
    return _numbered(stem, _highest(stem))


def _highest(stem: str) -> int:
    found = (re.fullmatch(rf"{stem}(?:-([1-9]\d{{0,3}}))?", name) for name in os.listdir())
    return max((int(each[1] or 1) for each in found if each), default=0)


def _numbered(stem: str, number: int) -> Path:
    return Path(stem if number <= 1 else f"{stem}-{number}")


def check(path: Path, overwrite: bool) -> Path:
    """Refuse a folder that cannot be written, before any time is spent on the study."""
    path = _writable(path)
    if (path / UNFINISHED / IDENTITY).exists():
        if overwrite:
            return path
        raise InputError(
            f"{path} holds an unfinished run. Add --resume to carry on with it, or --overwrite to "
            "start again."
        )
    taken = [name for name in ENTRIES if os.path.lexists(path / name)]
    if taken and not (path / FILE_NAME).exists():
        raise InputError(f"{path} already holds {taken[0]!r}, but no run. Choose another --out.")
    if taken and not overwrite:
        raise InputError(f"{path} already holds a run. Choose another --out, or add --overwrite.")
    return path


def _writable(path: Path) -> Path:
    path = path.expanduser()
    nearest = next(place for place in (path, *path.absolute().parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, not a folder. Choose another --out.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest} cannot be written to. Choose another --out.")
    return path


@dataclass(frozen=True)
class Held:
    """A run is unfinished for as long as its identity is in the hidden folder."""

    path: Path

    @property
    def identity(self) -> Path:
        return self.path / UNFINISHED / IDENTITY

    @property
    def journal(self) -> Path:
        return self.path / UNFINISHED / "ledger.db"

    @property
    def scratch(self) -> Path:
        return self.path / UNFINISHED / "scratch"

    def write(self, files: Mapping[str, bytes]) -> None:
        """The folder may also hold the user's own files, which stay."""
        draft = self.scratch / "draft"
        with writing_to(self.path):
            (draft / "private").mkdir(parents=True)
            for name, content in files.items():
                write_durably(draft / name, content, private=name.startswith("private/"))
            (self.path / "private").mkdir(mode=0o700, exist_ok=True)
            for name in sorted(files, key=lambda name: name == FILE_NAME):
                (draft / name).replace(self.path / name)
            for name in sorted(set(OPTIONAL) - set(files)):
                (self.path / name).unlink(missing_ok=True)

    def begin(self, identity: bytes) -> None:
        self.forget()
        write_whole(self.identity, identity, private=True)

    def forget(self) -> None:
        """Drop whatever there was to resume."""
        self.identity.unlink(missing_ok=True)
        for each in self.journal.parent.glob(f"{self.journal.name}*"):
            each.unlink()


@contextmanager
def held(path: Path, overwrite: bool) -> Iterator[Held]:
    """The system frees the lock when its process ends, however it ends."""
    from filelock import FileLock, Timeout

    folder = Held(_writable(path))
    hidden = folder.path / UNFINISHED
    made = list(takewhile(lambda place: not place.exists(), (folder.path, *folder.path.parents)))
    lock = FileLock(hidden / "lock", blocking=False)
    with writing_to(folder.path):
        hidden.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another run is writing to {folder.path}. Wait for it, or choose another --out."
            ) from None
    try:
        check(folder.path, overwrite)
        with writing_to(folder.path):
            shutil.rmtree(folder.scratch, ignore_errors=True)
            folder.scratch.mkdir()
        yield folder
    finally:
        shutil.rmtree(folder.scratch if folder.identity.exists() else hidden, ignore_errors=True)
        lock.release()
        with suppress(OSError):
            for place in hidden, *made:
                if place.exists():
                    place.rmdir()
