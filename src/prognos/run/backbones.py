"""Pretrained backbones and their embeddings, each worked out once and kept in the home folder."""

import io
import sqlite3
import zipfile
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from prognos.arrays import Array, Floats
from prognos.data.writing import write_whole
from prognos.errors import InputError, optional
from prognos.home import home
from prognos.media.backbone import Backbone
from prognos.media.base import Embedder, digest
from prognos.neural import has_gpu

NONE = "none"
DEFAULTS = {"images": "microsoft/resnet-50", "text": "sentence-transformers/all-MiniLM-L6-v2"}
SCHEMA = "CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, value BLOB)"
_WRITING = Lock()


@dataclass(frozen=True)
class Pretrained:
    source: str
    side: int
    """That the pictures suit, or 0 for text."""

    @cached_property
    def backbone(self) -> Backbone:
        """A folder's is known by its files' sizes and dates."""
        folder = Path(self.source)
        files = sorted(folder.iterdir()) if folder.is_dir() else []
        marks = [(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files]
        path = home() / "cache" / f"{digest(repr((self, marks)).encode()).hex()}.npz"
        with (
            suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile),
            np.load(path) as stored,
        ):
            return Backbone(**{n: v if v.ndim else v.item() for n, v in stored.items()})
        backbone = self._library.exported(self.source, self.side)
        np.savez(content := io.BytesIO(), **vars(backbone))
        with suppress(InputError):  # A cache that cannot be written only costs time.
            write_whole(path, content.getvalue(), private=True)
        return backbone

    @property
    def _library(self) -> Any:
        return optional("prognos.neural.pretrained", "deep", f"The backbone {self.source!r}")

    @cached_property
    def _embedder(self) -> Embedder:
        if has_gpu():
            return self._library.on_the_gpu(self.source, self.side)
        return self.backbone

    @cached_property
    def _mark(self) -> bytes:
        return digest(self.backbone.graph.tobytes())

    def __call__(self, inputs: Sequence[Array]) -> Floats:
        """Embeddings describe patients, so the cache is for its owner only."""
        found, path = {}, home() / "cache" / "embeddings.db"
        with _WRITING:
            keys = [digest(self._mark, each.tobytes()) for each in inputs]
            with suppress(OSError, sqlite3.Error), closing(_opened(path)) as base:
                query = f"SELECT * FROM embeddings WHERE key IN ({','.join('?' * len(keys))})"
                found = {key: np.frombuffer(v, np.float32) for key, v in base.execute(query, keys)}
            new = {key: each for key, each in zip(keys, inputs, strict=True) if key not in found}
            embedder = self._embedder if new else None
        if embedder:
            found |= zip(new, embedder(list(new.values())), strict=True)
            with _WRITING, suppress(OSError, sqlite3.Error), closing(_opened(path)) as base, base:
                rows = [(key, found[key].tobytes()) for key in new]
                base.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?)", rows)
        return np.array([found[key] for key in keys])


def _opened(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.touch(0o600)
    base = sqlite3.connect(path)
    base.execute("PRAGMA synchronous = OFF")
    base.execute(SCHEMA)
    return base
