"""Work as bytes. Bulky data travels in crates of its own, which a worker opens only once."""

import io
import os
import pickle
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from cloudpickle import Pickler

from prognos.clock import Deadline, OutOfTimeError
from prognos.errors import FaultError, InputError, writing_to
from prognos.executor import ONE_BLAS_THREAD, Bulky, LostError

LARGE = 64 << 20
"""An array of so many bytes is left in a file, for workers to map."""


@dataclass(frozen=True)
class Parcel:
    content: bytes
    crates: frozenset[int]
    """Those that it refers to, directly or through others."""


@dataclass
class Depot:
    """The sender's side."""

    folder: Path | None
    """Where workers can read large arrays. Without one, these go in the crates too."""
    crates: dict[int, Parcel] = field(default_factory=dict)
    held: dict[int, object] = field(default_factory=dict)
    """What was crated or filed, by its id, which nothing else can have while it is here."""
    lock: threading.RLock = field(default_factory=threading.RLock)

    def packed(self, value: object, crate: bool = False) -> Parcel:
        needs: set[int] = set()

        def reference(each: object) -> tuple[str, Any] | None:
            if isinstance(each, Deadline):
                return "deadline", each.by_wall_clock
            if isinstance(each, Bulky) and each is not value:
                needs.update(self._crated(each).crates, [id(each)])
                return "crate", id(each)
            if crate and self.folder and type(each) is np.ndarray and each.nbytes >= LARGE:
                return None if each.dtype.hasobject else ("file", self._filed(each, self.folder))
            return None

        return Parcel(_dumped(value, reference), frozenset(needs))

    def result(self, reply: bytes) -> Any:
        result, error = _loaded(reply, self.held.__getitem__)
        if error:
            raise error
        return result

    def _crated(self, value: Bulky) -> Parcel:
        with self.lock:
            if id(value) not in self.crates:
                self.held[id(value)], self.crates[id(value)] = value, self.packed(value, True)
            return self.crates[id(value)]

    def _filed(self, array: np.ndarray[Any, Any], folder: Path) -> str:
        path = folder.absolute() / f"{os.getpid()}-{id(array)}.npy"
        if id(array) not in self.held:
            with writing_to(folder):
                np.save(path, array)
            self.held[id(array)] = array
        return str(path)


@dataclass
class Store:
    """A worker's side."""

    crates: dict[int, Parcel] = field(default_factory=dict)
    pulse: Callable[[], None] = lambda: None
    """Is called whenever work looks at its deadline, which shows that it is getting on."""
    opened: dict[int, object] = field(default_factory=dict)
    lock: threading.RLock = field(default_factory=threading.RLock)

    def perform(self, parcel: Parcel) -> bytes:
        """The reply: a result, or what went wrong."""
        try:
            work = _loaded(parcel.content, self._referred)
            with ONE_BLAS_THREAD:
                result = work()
            with self.lock:
                keys = {id(value): key for key, value in self.opened.items()}
            return _dumped((result, None), lambda each: keys.get(id(each)))
        except (OutOfTimeError, InputError) as error:
            return failure(error)
        except Exception as error:  # noqa: BLE001
            return failure(LostError(f"{type(error).__name__}: {error}"))

    def _referred(self, reference: tuple[str, Any]) -> object:
        match reference:
            case "deadline", moment:
                return replace(_Watched.from_wall_clock(moment), pulse=self.pulse)
            case "file", path:
                if not os.access(path, os.R_OK):
                    raise FaultError(
                        f"A worker cannot read {path}. Choose an --out on storage that it shares."
                    )
                return np.asarray(np.load(path, mmap_mode="c"))
        with self.lock:
            if (key := reference[1]) not in self.opened:
                self.opened[key] = _loaded(self.crates[key].content, self._referred)
                self.crates[key] = Parcel(b"", self.crates[key].crates)
            return self.opened[key]


@dataclass
class _Watched(Deadline):
    pulse: Callable[[], None] = lambda: None

    @property
    def at(self) -> float:
        self.pulse()
        return self.moment


def failure(error: Exception) -> bytes:
    return pickle.dumps((None, error))


def among(crates: Mapping[int, Parcel], keys: frozenset[int]) -> dict[int, Parcel]:
    return {key: crates[key] for key in keys}


def _dumped(value: object, reference: Callable[[object], object]) -> bytes:
    pickler = Pickler(content := io.BytesIO())
    pickler.persistent_id = reference
    pickler.dump(value)
    return content.getvalue()


def _loaded(content: bytes, referred: Callable[[Any], object]) -> Any:
    unpickler = pickle.Unpickler(io.BytesIO(content))
    unpickler.persistent_load = referred  # type: ignore[method-assign]
    return unpickler.load()
