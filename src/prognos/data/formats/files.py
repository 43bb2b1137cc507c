"""Getting a file's bytes, and turning a library's complaints into one message."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from prognos import errors
from prognos.data import limits
from prognos.errors import InputError

PIECE = 1 << 24


def _only_member(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    files = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
    if len(files) != 1:
        raise InputError(f"{file.name} holds {len(files)} files. Unzip it and name the table.")
    return archive.open(files[0])


OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def suffix_of(path: Path) -> str:
    """That of the format, under any of compression."""
    return (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()


def content(path: Path) -> bytes:
    """The file's bytes, decompressed if its name says so."""
    return decompressed(path, path.suffix.lower())


def decompressed(path: Path, suffix: str) -> bytes:
    gathered, opener = io.BytesIO(), OPENERS.get(suffix)
    with path.open("rb") as file:
        stream = opener(file) if opener else file
        while piece := stream.read(PIECE):
            gathered.write(piece)
            limits.check_size(str(path), gathered.tell())
            if opener:
                limits.check_expansion(str(path), file.tell(), gathered.tell())
    return gathered.getvalue()


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Parsers raise all manner of errors for a damaged file, and all mean the same to a user."""
    try:
        yield
    except InputError, KeyboardInterrupt, GeneratorExit:
        raise
    except MemoryError:
        raise InputError(f"There is not enough memory to read {path}.") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except BaseException as error:  # A panic in a parser written in Rust is no `Exception`.
        cause = str(error).strip().partition("\n")[0][:150] or type(error).__name__
        raise InputError(f"{path} is damaged, or is not {kind}: {cause}") from error


def library(name: str, path: Path) -> Any:
    """A module from the extra `formats`."""
    return errors.optional(name, "formats", f"Reading {path.name}")
