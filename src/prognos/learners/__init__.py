"""What can be fitted. Importing a learner's module registers it."""

from prognos.learners import (
    boosting,
    constant,
    elastic_net,
    forest,
    hazards,
    nested,
    network,
    printable,
    ridge,
)
from prognos.learners.base import LEARNERS, Learner, Path

__all__ = [
    "LEARNERS",
    "Learner",
    "Path",
    "boosting",
    "constant",
    "elastic_net",
    "forest",
    "hazards",
    "nested",
    "network",
    "printable",
    "ridge",
]
