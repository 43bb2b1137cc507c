"""What the app remembers: a SQLite file, and a private folder for each cohort and each run."""

import json
import os
import re
import secrets
import shutil
import sqlite3
import time
from collections.abc import AsyncIterator
from pathlib import Path
from threading import Lock
from typing import Any, Literal

from pydantic import BaseModel

from prognos.data import limits
from prognos.errors import FaultError, InputError, writing_to

VERSION = 1
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS cohorts (id TEXT PRIMARY KEY, created REAL NOT NULL);
CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY, created REAL NOT NULL, status TEXT NOT NULL, error TEXT NOT NULL,
    request TEXT NOT NULL
);
PRAGMA user_version = {VERSION};
"""
FILE_NAME = re.compile(r"[^./\\:*?\x00-\x1f][^/\\:*?\x00-\x1f]{0,199}")
Status = Literal["queued", "running", "finished", "failed", "cancelled", "interrupted"]


class NotFoundError(InputError):
    pass


class TooLargeError(InputError):
    pass


class Question(BaseModel, extra="forbid"):
    cohort: str
    table: str
    """The name of one of the cohort's files, as are the values of options that take files."""
    options: dict[str, Any] = {}
    """Those of `prognos fit`."""
    validates: str | None = None
    """A finished run, whose model is to be tested on this cohort."""


class Run(BaseModel):
    id: str
    created: float
    status: Status
    error: str
    request: Question


class Store:
    def __init__(self, home: Path) -> None:
        """Only one app at a time may have a home."""
        self.home, self.root, self._lock = home, home / "web", Lock()
        try:
            self.root.mkdir(0o700, parents=True, exist_ok=True)
            (path := self.root / "app.db").touch(0o600)
            self._base = sqlite3.connect(path, 0, check_same_thread=False, autocommit=True)
            self._base.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA secure_delete = ON")
            if self._base.execute("PRAGMA user_version").fetchone()[0] > VERSION:
                raise InputError(f"{home} was written by a later version of Prognos. Upgrade.")
            self._base.executescript(SCHEMA)
        except OSError as error:
            raise InputError(
                f"{home} cannot be used: {error.strerror}. Choose another --home."
            ) from None
        except sqlite3.Error as error:
            cause = "another prognos serve is using it" if "locked" in str(error) else error
            raise InputError(f"{home} cannot be used: {cause}. Choose another --home.") from None
        # Whatever a crash left half made, or half deleted.
        known = {id for (id,) in self._ask("SELECT id FROM cohorts UNION SELECT id FROM runs")}
        for folder in self.root.glob("*-*/"):
            if folder.name not in known:
                shutil.rmtree(folder)
        for draft in self.root.glob("*/.upload-*"):
            draft.unlink()

    def close(self) -> None:
        self._base.close()

    def _ask(self, query: str, *values: object) -> list[Any]:
        try:
            with self._lock:
                return self._base.execute(query, values).fetchall()
        except sqlite3.OperationalError as error:
            raise FaultError(
                f"{self.root} cannot be written: {error}. See that the disk has room."
            ) from None

    def _new(self, kind: str) -> str:
        with writing_to(self.root):
            (self.root / (id := f"{kind}-{secrets.token_hex(6)}")).mkdir(0o700)
        return id

    def new_cohort(self) -> str:
        self._ask("INSERT INTO cohorts VALUES (?, ?)", id := self._new("cohort"), time.time())
        return id

    def cohorts(self) -> dict[str, float]:
        return dict(self._ask("SELECT id, created FROM cohorts ORDER BY created DESC"))

    def folder(self, cohort: str) -> Path:
        if not self._ask("SELECT 1 FROM cohorts WHERE id = ?", cohort):
            raise NotFoundError("There is no such cohort. It may have been deleted.")
        return self.root / cohort

    def files(self, cohort: str) -> list[str]:
        return sorted(p.name for p in self.folder(cohort).iterdir() if FILE_NAME.fullmatch(p.name))

    def file(self, cohort: str, name: object) -> Path:
        """Only what is listed can be named, so no request leads outside the folder."""
        if name not in self.files(cohort):
            raise InputError(f"{name!r:.100} is not one of the files that were uploaded.")
        return self.folder(cohort) / str(name)

    async def upload(self, cohort: str, name: str, content: AsyncIterator[bytes]) -> None:
        """It appears whole, and never replaces a file that a run may rest on."""
        if not FILE_NAME.fullmatch(name):
            raise InputError(f"A file cannot be named {name!r:.100}. Rename it.")
        folder = self.folder(cohort)
        draft = folder / f".upload-{secrets.token_hex(6)}"
        try:
            draft.touch(0o600)
            with draft.open("wb") as file:
                async for piece in content:
                    file.write(piece)
                    if file.tell() > limits.FILE_BYTES:
                        raise TooLargeError(
                            f"{name} is larger than {limits.FILE_BYTES / limits.GB:g} GB."
                        )
                file.flush()
                os.fsync(file.fileno())
            if (folder / name).exists():
                raise InputError(f"There is already a file named {name!r}. Rename one of them.")
            draft.rename(folder / name)
        except OSError as error:
            raise FaultError(f"{name} cannot be saved: {error.strerror}.") from None
        finally:
            draft.unlink(missing_ok=True)

    def delete_cohort(self, cohort: str) -> None:
        folder = self.folder(cohort)
        if self.runs_of(cohort):
            raise InputError("A study rests on these files. Delete the study.")
        self._ask("DELETE FROM cohorts WHERE id = ?", cohort)
        shutil.rmtree(folder)

    def new_run(self, request: Question) -> Run:
        id = self._new("run")
        self._ask(
            "INSERT INTO runs VALUES (?, ?, 'queued', '', ?)",
            id,
            time.time(),
            request.model_dump_json(),
        )
        return self.run(id)

    def runs(self, where: str = "1", *values: object) -> list[Run]:
        """The newest first."""
        rows = self._ask(f"SELECT * FROM runs WHERE {where} ORDER BY created DESC", *values)
        return [
            Run(id=i, created=c, status=s, error=e, request=json.loads(r)) for i, c, s, e, r in rows
        ]

    def runs_of(self, cohort: str) -> list[Run]:
        return self.runs("request ->> 'cohort' = ?", cohort)

    def run(self, id: str) -> Run:
        if not (found := self.runs("id = ?", id)):
            raise NotFoundError("There is no such study. It may have been deleted.")
        return found[0]

    def work(self, run: Run) -> Path:
        """Where its worker writes. The run folder is `result` in it."""
        return self.root / run.id

    def result(self, id: str) -> Path:
        if (run := self.run(id)).status != "finished":
            raise InputError(f"This study is {run.status}, so it has no result.")
        return self.work(run) / "result"

    def mark(self, id: str, status: Status, error: str = "") -> None:
        self._ask("UPDATE runs SET status = ?, error = ? WHERE id = ?", status, error, id)

    def delete_run(self, run: Run) -> None:
        """With its cohort's files, unless another study rests on them."""
        self._ask("DELETE FROM runs WHERE id = ?", run.id)
        shutil.rmtree(self.work(run))
        if not self.runs_of(run.request.cohort):
            self.delete_cohort(run.request.cohort)
