"""A trial as plain data, and what fitting one on a fold gives."""

import zlib
from dataclasses import dataclass

import numpy as np

from prognos.learners import Learner, Path
from prognos.model.forms import Form
from prognos.steps import Step

Prefix = tuple[tuple[Step, Form], ...]


@dataclass(frozen=True)
class Pipeline:
    name: str
    block: str
    steps: tuple[Step, ...]
    learner: Learner
    loss: str | None = None
    """What the learner minimises, if not the task's usual loss."""
    family: str | None = ""
    """The part of the table that it speaks for in a blend; or None, if it is only compared with."""
    stake: float = 1.0
    """Its prior weight in the blend, against the others of its family."""
    most_rows: int | None = None
    """If a fold has more training rows, about so many stand for them."""


@dataclass(frozen=True)
class Fitted:
    prefix: Prefix
    """Each step with its form."""
    path: Path


def generator(*key: object) -> np.random.Generator:
    """Random numbers that depend on what the work is, never on when or where it is done."""
    return np.random.default_rng([zlib.crc32(repr(part).encode()) for part in key])
