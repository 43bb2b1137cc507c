"""The model file: a zip of JSON and arrays. Opening one runs no code, unless it is trusted.

`model.json` is a tree of objects. `{"is": NAME, ...}` is one of `KINDS` with its fields, and
`{"array": [TYPE, START, SHAPE]}` is a stretch of `TYPE.npy`. Arrays of one type share a member,
because opening hundreds of members would take longer than all the rest.
"""

import io
import json
import math
import os
import zipfile
import zlib
from collections import defaultdict
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from prognos.arrays import Array
from prognos.data.columns import Category, Date, Number
from prognos.data.events.layout import Layout
from prognos.data.genotypes.variants import Variants
from prognos.data.schema import Schema
from prognos.errors import InputError, optional
from prognos.media.backbone import Backbone
from prognos.media.base import digest
from prognos.media.images import Images
from prognos.media.notes import Notes
from prognos.media.signals import Signals
from prognos.model import effect_forms  # noqa: F401  Importing a form lists it.
from prognos.model.forms import FORMS
from prognos.model.model import Model, Scorer
from prognos.model.networks import Architecture
from prognos.model.opted_in import Borrowed
from prognos.model.profile import Origin, Profile
from prognos.model.trees import Trees
from prognos.model.uncertainty import UNCERTAINTIES
from prognos.records.catalogue import Catalogue
from prognos.records.stored import Records, Schedule
from prognos.tasks import TASKS

FILE_NAME = "model.prognos"
FORMAT, VERSION = "prognos model", 1
TYPES = ("bool", "uint8", "int32", "int64", "float32", "float64")
LARGEST = 2 << 30
SHARED = 512
"""Equal arrays of so many values are stored once."""
PARTS: tuple[type, ...] = (Model, Scorer, Schema, Number, Date, Category, Origin, Profile, Variants)
PARTS += (Records, Layout, Schedule, Catalogue, Images, Signals, Notes, Backbone, Architecture)
KINDS: dict[str, Any] = {kind.__name__: kind for kind in (*PARTS, *TASKS)} | FORMS | UNCERTAINTIES


def model_bytes(model: Model) -> bytes:
    """The same model always gives the same bytes."""
    pools: defaultdict[str, list[Array]] = defaultdict(list)
    sizes: defaultdict[str, int] = defaultdict(int)
    starts: dict[object, int] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            kind = value.dtype.name
            key = (kind, digest(value.tobytes())) if value.size >= SHARED else None
            if key not in starts or not key:
                starts[key] = sizes[kind]
                pools[kind].append(value.ravel())
                sizes[kind] += value.size
            return {"array": [kind, starts[key], value.shape]}
        if isinstance(value, Borrowed) and not isinstance(value.estimator, np.ndarray):
            stored = np.frombuffer(_skops().dumps(value.estimator), np.uint8)
            return plain(replace(value, estimator=stored))
        if is_dataclass(value):
            named = {field.name: plain(getattr(value, field.name)) for field in fields(value)}
            return {"is": type(value).__name__, **named}
        if isinstance(value, dict):
            return {"items": [[key, plain(item)] for key, item in value.items()]}
        return [plain(item) for item in value] if isinstance(value, tuple) else value

    document = {"format": FORMAT, "version": VERSION, "model": plain(model)}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        text = json.dumps(document, separators=(",", ":"), allow_nan=False)
        archive.writestr(zipfile.ZipInfo("model.json"), text, zipfile.ZIP_DEFLATED)
        for kind, arrays in pools.items():
            member = io.BytesIO()
            np.save(member, np.concatenate(arrays))
            # Weights do not compress, and would only be slower to open.
            method = (
                zipfile.ZIP_STORED
                if "float" in kind or sizes[kind] > 1 << 24
                else zipfile.ZIP_DEFLATED
            )
            archive.writestr(zipfile.ZipInfo(f"{kind}.npy"), member.getvalue(), method)
    return content.getvalue()


def _skops() -> Any:
    return optional("skops.io", "search", "A model with your own estimator")


def load(path: str | os.PathLike[str], trust: bool = False) -> Model:
    """Open a model file, or the one in a run folder.

    One that holds a user's own estimator runs that estimator's code, and opens only with `trust`.
    """
    file = Path(path).expanduser()
    if file.is_dir():
        file /= FILE_NAME
    try:
        with zipfile.ZipFile(file) as archive:
            return _read(file, archive, trust)
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from None
    except _DAMAGE:
        raise InputError(
            f"{file} is not a Prognos model, or is damaged. Give a run folder or the "
            f"{FILE_NAME} in it."
        ) from None


_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError),
    *(ValueError, LookupError, TypeError, AttributeError),
)


def _estimator(file: Path, content: bytes, trust: bool) -> Any:
    if not trust:
        raise InputError(
            f"{file} holds a scikit-learn estimator that its author added, whose code would run. "
            "If you trust the file, add --trust, or trust=True in Python."
        )
    try:
        return _skops().loads(content, trusted=_skops().get_untrusted_types(data=content))
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"{file} needs the code of an estimator that is not here: {error}."
        ) from None


def _read(file: Path, archive: zipfile.ZipFile, trust: bool) -> Model:
    if sum(member.file_size for member in archive.infolist()) > LARGEST:
        raise ValueError("too large")
    document = json.loads(archive.read("model.json"))
    if document["format"] != FORMAT:
        raise ValueError("another format")
    if document["version"] > VERSION:
        raise InputError(f"{file} was written by a later version of Prognos. Upgrade to open it.")
    pools = {
        kind: np.load(io.BytesIO(archive.read(f"{kind}.npy"))).astype(kind, copy=False)
        for kind in TYPES
        if f"{kind}.npy" in archive.namelist()
    }

    def built(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(value if value and isinstance(value[0], str) else map(built, value))
        if not isinstance(value, dict):
            return value
        if "array" in value:
            kind, start, shape = value["array"]
            return pools[kind][start : start + math.prod(shape)].reshape(shape)
        if "items" in value:
            return {key: built(item) for key, item in value["items"]}
        made = KINDS[value.pop("is")](**{name: built(item) for name, item in value.items()})
        if isinstance(made, Trees):
            made.check()
        if isinstance(made, Borrowed):
            made = replace(made, estimator=_estimator(file, made.estimator.tobytes(), trust))
        return made

    model = built(document["model"])
    if not isinstance(model, Model):
        raise TypeError("no model")
    return model
