"""The knowledge base: an SQLite file of records, and the ones that ship with Prognos."""

import gzip
import hashlib
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from prognos.data.writing import write_whole
from prognos.errors import InputError
from prognos.home import home
from prognos.memory.records import Record

VERSION, APPLICATION = 1, 0x50524F47


class Export(BaseModel):
    format: Literal["prognos knowledge"] = "prognos knowledge"
    version: Literal[1] = 1
    records: list[Record]


@cache
def shipped() -> list[Record]:
    content = files(__package__).joinpath("starting.json.gz").read_bytes()
    return Export.model_validate_json(gzip.decompress(content)).records


@dataclass(frozen=True)
class KnowledgeBase:
    path: Path

    @classmethod
    def at(cls, path: str | os.PathLike[str] | None = None) -> KnowledgeBase:
        """By default it is in the folder `PROGNOS_HOME`, or else `~/.prognos`."""
        return cls(Path(path or home() / "knowledge.db").expanduser())

    def records(self) -> list[Record]:
        if not self.path.exists():
            return []
        with self._opened() as base:
            rows = base.execute("SELECT record FROM records ORDER BY key")
            return [Record.model_validate_json(text) for (text,) in rows]

    def add(self, records: Iterable[Record]) -> int:
        """How many of them were new."""
        texts = [record.model_dump_json() for record in records]
        rows = [(hashlib.sha256(text.encode()).hexdigest(), text) for text in texts]
        with self._opened() as base:
            return base.executemany("INSERT OR IGNORE INTO records VALUES (?, ?)", rows).rowcount

    def export(self, path: str | os.PathLike[str]) -> int:
        target, records = Path(path).expanduser(), self.records()
        if target.exists() and self.path.exists() and target.samefile(self.path):
            raise InputError(f"{target} is the knowledge base itself. Choose another file.")
        write_whole(target, Export(records=records).model_dump_json().encode(), private=False)
        return len(records)

    def merge(self, path: str | os.PathLike[str]) -> int:
        try:
            return self.add(
                Export.model_validate_json(Path(path).expanduser().read_bytes()).records
            )
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        except ValidationError:
            raise InputError(
                f"{path} is not a file that this version's 'prognos knowledge export' writes."
            ) from None

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=30)) as base, base:
                self._prepare(base)
                yield base
        except (sqlite3.Error, OSError, ValidationError) as error:
            raise InputError(
                f"The knowledge base {self.path} cannot be used: "
                f"{str(error).splitlines()[0]}. Name "
                "another with --knowledge, or add --no-remember."
            ) from None

    def _prepare(self, base: sqlite3.Connection) -> None:
        if not base.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            base.executescript(
                f"BEGIN IMMEDIATE; PRAGMA application_id = {APPLICATION}; "
                f"PRAGMA user_version = {VERSION}; CREATE TABLE IF NOT EXISTS records "
                "(key TEXT PRIMARY KEY, record TEXT NOT NULL); COMMIT;"
            )
        if base.execute("PRAGMA application_id").fetchone()[0] != APPLICATION:
            raise sqlite3.DatabaseError("it is another program's database")
        if base.execute("PRAGMA user_version").fetchone()[0] > VERSION:
            raise sqlite3.DatabaseError("a later version of Prognos wrote it")
