"""A run's finished trials, on disk as soon as each is done."""

import hashlib
import io
import pickle
import sqlite3
import threading
import weakref
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from prognos.errors import FaultError
from prognos.executor import Bulky, Journal

FITTED = ("search", "learners", "steps", "losses", "model", "tasks", "screen", "deep.strategies")
"""The parts of Prognos whose classes a journal may hold."""
PLAIN = {
    *(("numpy", name) for name in ("dtype", "ndarray")),
    *(("numpy._core.multiarray", name) for name in ("_reconstruct", "scalar")),
    ("numpy._core.numeric", "_frombuffer"),
    ("builtins", "slice"),
}


class Written(Journal):
    def __init__(self, path: Path, database: sqlite3.Connection, digests: Digests) -> None:
        self.path, self.database, self.lock = path, database, threading.Lock()
        self.digests = digests
        self.earlier = {key for (key,) in self._execute("SELECT key FROM results")}

    def recall(self, *key: object) -> Any:
        if self.earlier and (digest := self.digests(key)) in self.earlier:
            ((content,),) = self._execute("SELECT content FROM results WHERE key = ?", digest)
            with suppress(pickle.UnpicklingError, KeyError):
                return _Wary(content, self.digests.bulky).load()
        return None

    def keep(self, result: object, *key: object) -> None:
        """What cannot be stored, as a user's own estimator may not, is done again."""
        with suppress(pickle.PicklingError, TypeError, AttributeError, sqlite3.DataError):
            pickler = pickle.Pickler(content := io.BytesIO())
            pickler.persistent_id = self._reference  # type: ignore[method-assign]
            pickler.dump(result)
            row = self.digests(key), content.getvalue()
            self._execute("REPLACE INTO results VALUES (?, ?)", *row)

    def _reference(self, value: object) -> bytes | None:
        """Bulky data is in the key, and so at hand when the result is recalled."""
        return self.digests(value) if isinstance(value, Bulky) else None

    def _execute(self, statement: str, *values: object) -> list[Any]:
        with self.lock, _faults_of(self.path):
            return self.database.execute(statement, values).fetchall()


@contextmanager
def written(path: Path, digests: Digests) -> Iterator[Written]:
    """A killed process loses nothing that was kept, and a power cut only the last of it."""
    with _faults_of(path):
        path.touch(0o600)
        database = sqlite3.connect(path, autocommit=True, check_same_thread=False)
    with closing(database):
        with _faults_of(path):
            # Exclusive locking needs no shared memory, which a network's disks do not have.
            database.executescript(
                "PRAGMA page_size = 16384; PRAGMA locking_mode = EXCLUSIVE;"
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, content BLOB)"
            )
        journal = Written(path, database, digests)
        try:
            yield journal
        finally:
            with journal.lock:  # After a fault, fits that are still ending may be writing.
                database.close()


@contextmanager
def _faults_of(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DataError:
        raise
    except (sqlite3.OperationalError, OSError) as error:
        raise FaultError(
            f"{path} cannot be written: {error}. See that the disk has room."
        ) from None
    except sqlite3.DatabaseError:
        raise FaultError(f"{path} is damaged. Delete it.") from None


class _Wary(pickle.Unpickler):
    """It builds only arrays and fitted things, so a stranger's folder runs no code."""

    def __init__(self, content: bytes, bulky: Mapping[bytes, Bulky]) -> None:
        super().__init__(io.BytesIO(content))
        self.bulky = bulky

    def persistent_load(self, digest: bytes) -> Bulky:
        return self.bulky[digest]

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in PLAIN:
            return super().find_class(module, name)
        if module.startswith(tuple(f"prognos.{part}" for part in FITTED)) and "." not in name:
            found = super().find_class(module, name)
            if isinstance(found, type) and found.__module__ == module:
                return found
        raise pickle.UnpicklingError(f"{module}.{name}")


class Digests:
    """Of content, and so the same in another process. What is bulky is read only once."""

    def __init__(self) -> None:
        self.known: dict[int, bytes] = {}
        self.bulky = weakref.WeakValueDictionary[bytes, Bulky]()

    def __call__(self, value: object) -> bytes:
        if not isinstance(value, Bulky):
            return self._of(value)
        if id(value) not in self.known:
            self.known[id(value)] = self._of(value)
            weakref.finalize(value, self.known.pop, id(value), None)
        self.bulky[self.known[id(value)]] = value
        return self.known[id(value)]

    def _of(self, value: object) -> bytes:
        digest = hashlib.sha256(type(value).__name__.encode())
        parts: Any = ()
        if isinstance(value, np.ndarray) and value.dtype.names:  # Its padding may hold anything.
            parts = (value[name] for name in value.dtype.names)
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            digest.update(repr((value.dtype, value.shape)).encode())
            digest.update(value.ravel("A").view(np.uint8).data)
        elif isinstance(value, np.ndarray):
            parts = [value.tolist()]
        elif is_dataclass(value):
            parts = (getattr(value, each.name) for each in fields(value) if each.compare)
        elif isinstance(value, Mapping):
            parts = list(value), list(value.values())
        elif isinstance(value, set | frozenset):
            parts = sorted(map(self, value))
        elif isinstance(value, list | tuple) and {*map(type, value)} - {str, int, float}:
            parts = value
        else:
            digest.update(repr(value).encode())
        for part in parts:
            digest.update(self(part))
        return digest.digest()
