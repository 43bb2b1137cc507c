"""Changes of columns, learnt inside the fold. Importing a step's module registers it."""

from prognos.steps import (
    adjustment,
    bases,
    categories,
    completion,
    compositions,
    construction,
    gate,
    media,
    numbers,
    projections,
    screening,
    sets,
    signatures,
    summaries,
)
from prognos.steps.base import STEPS, Step

__all__ = [
    "STEPS",
    "Step",
    "adjustment",
    "bases",
    "categories",
    "completion",
    "compositions",
    "construction",
    "gate",
    "media",
    "numbers",
    "projections",
    "screening",
    "sets",
    "signatures",
    "summaries",
]
