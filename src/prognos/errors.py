"""What a user is told when input cannot be used as it is."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from typing import Any


class InputError(ValueError):
    """Refused input. The message names the place, the cause and the mend."""


class FaultError(InputError):
    """The disk or the cluster failed. Nothing was wrong with the study."""


class NoRowsError(InputError):
    """A table has a header and nothing under it."""


class InputWarning(UserWarning):
    """Input that was used, in a way that the user should know of."""


@contextmanager
def writing_to(place: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FaultError(f"{place} cannot be written: {error.strerror or error}.") from None


def optional(module: str, extra: str, doing: str) -> Any:
    """A module from an extra, or else the command that installs it."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"{doing} needs the extra {extra!r}. Install it, in a clone of Prognos, with: "
            f'pip install ".[{extra}]"'
        ) from None


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists the first few."""
    spelling = {name.casefold(): name for name in known}
    if nearest := get_close_matches(typed.casefold(), spelling, n=1):
        return f"Did you mean {spelling[nearest[0]]!r}?"
    return f"Choose from {listing(spelling.values())}."


def listing(names: Iterable[str], most: int = 8) -> str:
    """Quoted names, cut short where they are many."""
    every = list(names)
    shown = ", ".join(repr(name[:60]) for name in every[:most])
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"


def counted(number: int, noun: str) -> str:
    """As in "1 row" and "1,200 rows"."""
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def printable(text: str) -> str:
    """Users' text with nothing left in it that a terminal would act on."""
    return "".join(char if char.isprintable() else " " for char in text)
